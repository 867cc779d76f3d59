"""A small next-character model of the user's own text."""
