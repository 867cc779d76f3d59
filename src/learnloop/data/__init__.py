"""Reading and writing tables, the types of their columns, and splits of their rows."""
