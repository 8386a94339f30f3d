"""How surprising a count is. The tables' `rising_score` and the stories' `score` are both this."""

import numpy as np

from streamhawkes._numba.compiling import Floats, inline, kernel


@inline
def evidence(seen: float, usual: float, doubt: float) -> float:
    """The log of how much likelier a count is at a mean of its own size than at the `usual` one.

    Counts are negative binomial: Poisson at a rate whose variance is `doubt` times its square.
    """
    shape = 1 / doubt
    own = seen * np.log(seen / usual) if seen > 0 else 0.0
    return float(max(own - (seen + shape) * np.log((seen + shape) / (usual + shape)), 0.0))


@kernel
def surprise(seen: Floats, usual: Floats, doubt: Floats) -> Floats:
    """The root of twice the `evidence`, and negative below the usual. Without news it is about standard normal."""
    scores = np.empty(len(seen))
    for key in range(len(seen)):
        scores[key] = np.sign(seen[key] - usual[key]) * np.sqrt(2 * evidence(seen[key], usual[key], doubt[key]))
    return scores
