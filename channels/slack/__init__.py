"""Slack. Importing the package alone does not load its SDK."""
