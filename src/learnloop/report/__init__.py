"""Pages drawn from plain values. Nothing here knows which job made them."""
