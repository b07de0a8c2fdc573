"""The bot. Features and plug-ins use `bridge.api` alone; docs/architecture.md has a map of the rest."""
