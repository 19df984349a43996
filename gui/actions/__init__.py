"""What the menus do across panels: open, export, and resume the last day's work."""
