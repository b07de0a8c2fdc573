"""Turns: starting, running, stopping and finishing them."""
