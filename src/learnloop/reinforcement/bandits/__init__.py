"""Bandits: learners that choose an action, are told its reward, and explore as they go."""
