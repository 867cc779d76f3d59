"""Turning models, evaluations and inspections into the sections of a report."""
