"""From a stored text to messages in a chat."""
