"""CSV, xlsx and ZIP tables, as people really save them."""
