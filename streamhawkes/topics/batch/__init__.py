"""LDA-Hawkes by the paper's own method, on a whole log at once."""
