"""How the rows of a table are distributed: densities, probabilities and new rows."""
