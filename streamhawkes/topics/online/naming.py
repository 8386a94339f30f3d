"""The words by which a person can name a topic."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints


def telling_words(chance: Floats, usual: Floats, count: int) -> Ints:
    """The `count` words that add most to a topic's divergence from the corpus, best first: frequent, and distinctive.

    A word no commoner than `usual` still scores a little, so that a stream's only topic has a name too.
    """
    score = chance * np.maximum(np.log(chance / usual), 0.05)
    best = np.argpartition(-score, count)[:count] if count < len(score) else np.arange(len(score))
    return best[np.lexsort((best, -score[best]))]
