"""From an accepted message to its delivered answer. It names no platform and no feature."""
