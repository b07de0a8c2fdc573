"""The config file: its schema, its loading, and the settings in force."""
