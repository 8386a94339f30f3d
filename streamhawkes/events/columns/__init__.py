"""Which column plays which role in an event, and its values as keys, texts and numbers."""
