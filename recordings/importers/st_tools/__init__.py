"""What ST Edge AI and its test applications write."""
