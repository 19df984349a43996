"""The panels and their docks. They draw and forward clicks, and compute nothing."""
