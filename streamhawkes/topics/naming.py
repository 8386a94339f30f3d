"""The words by which a person can name a topic."""

import numpy as np

from streamhawkes._numba.compiling import Floats


def telling_scores(chance: Floats, usual: Floats) -> Floats:
    """What each word adds to a topic's divergence from the corpus: most if it is both frequent and distinctive.

    `chance` is its frequency in the topic and `usual` in the corpus. A word no commoner than usual still scores a
    little, so that a stream's only topic has a name too.
    """
    return chance * np.maximum(np.log((chance + 1e-30) / (usual + 1e-30)), 0.05)
