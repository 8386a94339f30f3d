"""The keys that tell a story of texts from the rest of the stream, and how strong their evidence is together."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records
from streamhawkes.stories.recent import ITEM
from streamhawkes.stories.sample import Sample
from streamhawkes.stories.scan import WARM

KEY_RISE = 3.0  # times its usual share of the stream, which a hashtag that runs for hours does not reach
MAIN_KEYS = 6
MEMBER = 0.15  # how telling a key must be to be listed as a member, where the most telling has 1
FURTHER = np.array([1, 0.3, 0.09])  # the shares of the three highest keys' evidence that count


class MainKeys(NamedTuple):
    """Keys are given by their places in the sample."""

    keys: Ints  # the most telling first
    weights: Floats  # theirs. The sample's typical event has a sum of 1, and so has any event of a bursting item
    members: Ints  # those to list, the one with the most evidence first
    strength: float


def main_keys(sample: Sample, records: Records, past: float, first: int, stop: int) -> MainKeys:
    """`records` are those of the sample's keys, and `past` is the stream's.

    `first` is the position of row 0 of the recent events, and `stop` the row before which they have been counted.
    """
    share = (np.maximum(records["past"] - sample.voices, 0) + 1) / past
    rise = np.log(sample.counts / (KEY_RISE * share * (stop - sample.rows[0]) + 0.3))
    evidence = _own_evidence(sample, records, first)
    telling = (sample.counts - 1) * np.maximum(rise, 0)
    if not telling.any():  # a busy key has not risen that far
        telling = evidence + 1e-9
    ranked = np.argsort(-telling, kind="stable")
    main = ranked[:MAIN_KEYS][telling[ranked[:MAIN_KEYS]] > 0]
    weights = np.zeros(len(telling))
    weights[main] = telling[main] / (telling[main] @ sample.counts[main] / len(sample))
    is_item = sample.kinds == ITEM
    is_own = is_item & (evidence > np.maximum(records["evidence"] / 2, 2 * WARM))
    weights[is_own] = 1
    keys = ranked[weights[ranked] > 0]

    strongest = main[np.argsort(-evidence[main], kind="stable")]
    strength = float(evidence[strongest[: len(FURTHER)]] @ FURTHER[: len(main)])
    is_member = (telling >= MEMBER * telling.max()) & (sample.counts >= 3) | is_own
    members = np.append(strongest[is_member[strongest]], ranked[(is_member & is_item)[ranked]])
    return MainKeys(keys, weights[keys], members if len(members) else main[:1], strength)


def _own_evidence(sample: Sample, records: Records, first: int) -> Floats:
    """Each key's evidence, in so far as its window's events are the story's."""
    window = np.arange(len(records)), records["window"]
    start, count = records["first"][window] - first, records["count"][window]
    is_beyond = (start < 0) | (sample.is_partial & (start < sample.rows[0]))  # the sample
    share = np.where(is_beyond, sample.counts / len(sample), sample.voices_since(start) / np.maximum(count, 1))
    return np.asarray(records["evidence"] * np.minimum(share, 1))
