"""One model over time."""
