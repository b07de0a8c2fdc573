"""From a platform to the inbox."""
