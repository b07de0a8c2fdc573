"""The engine: configuration, turns, the model, delivery and storage."""
