"""How far a prediction can be trusted: conformal distributions and sets, noise, ignorance and unfamiliar rows."""
