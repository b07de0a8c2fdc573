"""Recognising commands, carrying them out, and those that every bot has."""
