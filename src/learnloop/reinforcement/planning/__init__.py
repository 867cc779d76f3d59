"""Planning: the best actions when the transitions are known."""
