"""Typed messages, and getting one response from a model. It knows nothing of chats."""
