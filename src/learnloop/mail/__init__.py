"""The spam filter: from mailboxes to texts, tokens, a probability, and a header on the message."""
