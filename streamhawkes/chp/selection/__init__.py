"""Model selection: whether a window has groups, and how many, by held-out likelihood."""
