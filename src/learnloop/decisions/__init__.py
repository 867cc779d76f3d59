"""Costs and limits in, actions out, and what those actions are worth."""
