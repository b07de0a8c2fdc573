"""The model and tool loop. It knows nothing of chats."""
