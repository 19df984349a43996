"""Tables of time and current, from any scope, tool or script."""
