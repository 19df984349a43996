"""Sessions against one another: the differences, and which model to ship."""
