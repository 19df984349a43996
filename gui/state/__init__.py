"""What the window has open, and the slow work that keeps it up to date."""
