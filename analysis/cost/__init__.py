"""What a model's errors and its energy cost."""
