"""The Gibbs sampler of the CHP paper."""
