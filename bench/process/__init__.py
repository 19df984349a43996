"""The process that owns the instruments, and the pipes that join it to its client."""
