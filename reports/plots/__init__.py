"""Plots as data, and how the PDF draws them."""
