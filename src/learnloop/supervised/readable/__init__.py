"""What a named family shows of itself: rules, formulas, neighbours and layers."""
