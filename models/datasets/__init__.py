"""Datasets: read as they are stored, then fitted to a model."""
