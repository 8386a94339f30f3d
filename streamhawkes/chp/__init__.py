"""The cooperative Hawkes process: its sampler, its warm start, the batch models and the paper's analyses."""

from streamhawkes.chp.baselines import HP, MHP, Poisson
from streamhawkes.chp.cooperative import CHP

__all__ = ["CHP", "HP", "MHP", "Poisson"]
