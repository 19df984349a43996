"""How often a model is right, on the board and on the host."""
