"""The mathematics of Hawkes processes with exponential kernels: pure functions on arrays."""
