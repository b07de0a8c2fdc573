"""Commands, defined once for every platform."""
