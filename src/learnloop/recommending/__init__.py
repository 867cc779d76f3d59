"""Recommending items to users, from what they and others chose before."""
