"""What menus and buttons do: open, run, save and export."""
