"""Constants that differ between streams of queries and streams of sentences.

Such a constant is a pair: its value for queries, then for sentences. `python -m replay.constants topics` shows what
each earns: on labelled tweets and headlines for sentences, and on simulated search logs for queries.
"""

from typing import Any

from streamhawkes._numba.compiling import inline

QUERY_WORDS, SENTENCE_WORDS = 3.0, 4.5  # a stream's mean length; between the two, the values are blended


@inline
def blend(clock: Any, pair: tuple[float, float]) -> float:
    """A constant's value for this stream."""
    toward = min(max((clock.length - QUERY_WORDS) * (1 / (SENTENCE_WORDS - QUERY_WORDS)), 0.0), 1.0)
    return float(pair[0] + toward * (pair[1] - pair[0]))
