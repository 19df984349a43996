"""The storage engine: the journal, the HDF5 layout, and the pyramid of summaries."""
