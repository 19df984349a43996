"""What is done on a bench, step by step: the preflight, `check` and the measurement."""
