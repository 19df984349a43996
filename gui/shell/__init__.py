"""The window itself: its frame, menus and docks, and the wiring of its panels."""
