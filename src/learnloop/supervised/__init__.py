"""Learning to predict a column from the others."""
