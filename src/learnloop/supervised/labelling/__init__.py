"""Asking for the labels that would help most."""
