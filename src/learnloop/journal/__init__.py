"""What a server was asked, what it answered, and what turned out to be true."""
