"""Tables of time and current. `table.py` takes each through three steps:

1. `layout` finds the samples and their header among whatever else the file holds.
2. `columns` gives each column its names and unit, and `channels` gives it its role.
3. `times` reads the time of each row, and `time_axis` or `resampling` makes the time axis.
"""
