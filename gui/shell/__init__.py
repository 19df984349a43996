"""The window itself: its frame and menus, and the wiring of its panels."""
