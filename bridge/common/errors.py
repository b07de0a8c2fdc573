class AdminError(Exception):
    """Something that only the admin can mend. The text says what and how, and is printed without a traceback."""
