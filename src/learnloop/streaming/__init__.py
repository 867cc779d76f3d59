"""Learners that change with each row."""
