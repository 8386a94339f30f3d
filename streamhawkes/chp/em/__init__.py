"""EM, which gives the sampler a warm start."""
