"""Finding groups of like rows."""
