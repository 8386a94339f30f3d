"""The cooperative Hawkes process: its sampler, its warm start, the batch models and the paper's analyses."""
