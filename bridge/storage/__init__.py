"""The database drivers and the engine's tables.

A function that changes something returns statements, so that its caller can commit several as one.
"""
