"""Policies learned and judged from a log of actions that something else chose."""
