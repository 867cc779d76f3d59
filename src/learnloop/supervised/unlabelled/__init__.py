"""Rows with a blank target, as `learn` uses them. The methods themselves are families in `models/`."""
