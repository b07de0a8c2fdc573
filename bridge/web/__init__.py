"""The HTTP server: the chat page and its API, the dashboard, health and metrics."""
