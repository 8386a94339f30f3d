"""LDA-Hawkes, learned in one pass over the stream."""
