"""What a feature can add to the engine, and what it is given in return. `bridge.api` exports it."""
