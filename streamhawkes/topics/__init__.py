"""Terms to topics, by LDA-Hawkes."""
