"""A recorded duty cycle: its states, its wakes, and the life of its battery."""
