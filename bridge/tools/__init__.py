"""What the assistant can do. Each feature's `attach` adds its tools, commands and jobs to the app."""
