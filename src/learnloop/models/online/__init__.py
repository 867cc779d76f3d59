"""Models of hashed columns that learn a row at a time, for online learners and bandits."""
