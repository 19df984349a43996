"""The open instruments of a bench, their power and safety, and the recording."""
