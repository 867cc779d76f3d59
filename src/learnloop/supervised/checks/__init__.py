"""What is looked for before learning: leaks, repeated entities, near-duplicate rows and time order."""
