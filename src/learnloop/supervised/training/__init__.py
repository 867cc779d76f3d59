"""Fitting candidates over the folds, and joining them into a model. Only learning imports this."""
