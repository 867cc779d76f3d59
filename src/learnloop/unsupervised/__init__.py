"""Learning without labels: groups, components, densities, outliers and rules."""
