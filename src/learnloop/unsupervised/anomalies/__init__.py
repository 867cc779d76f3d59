"""Finding the rows that are unlike the rest."""
