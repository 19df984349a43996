"""Latency, memory and efficiency."""
