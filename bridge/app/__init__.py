"""The wiring: it reads the config, loads the platforms and features that it names, and runs them."""
