"""What depends on a text's language or script."""
