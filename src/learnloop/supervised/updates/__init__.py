"""Learning again from new labels, and replacing a model only with a better one."""
