"""Ways for rows with no label to help an ordinary family."""
