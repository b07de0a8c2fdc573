"""What the model remembers of each conversation."""
