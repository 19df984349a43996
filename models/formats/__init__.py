"""Turns the model files that users have into .tflite files, and checks each conversion."""
