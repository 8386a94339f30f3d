"""How strong the evidence is that a key is rising, at each of its events.

A key's count is compared with the highest of three things: its usual count, its second highest past peak, and a part
of its highest. That is multiplied by the level, which is how much busier than usual the other keys are. The evidence is
the log-likelihood ratio of the count under a negative binomial with that mean, in nats.

Time is in horizons. Counts are of distinct users. The constants were chosen together on planted bursts in four kinds
of noise, on the Numenta tweet counts and on five real logs; docs/alerts.md has the figures.
"""

from typing import Any

import numpy as np

from streamhawkes._numba.compiling import Floats, fade, inline

# A rise is looked for in the first two decayed counts. The last less the third is the usual count: their difference
# gives the newest events no weight, so that a rise does not raise its own yardstick.
MEMORIES = np.array([1 / 8, 1.0, 4.0, 64.0])
DECAYS = 1 / MEMORIES
SHORT, RECENT, LAGGED, LONG = range(4)
TESTED = 2

RECORD = np.dtype(
    [
        ("counts", "f8", len(MEMORIES)),
        ("last", "f8"),  # when they were last decayed
        ("peak", "f4", TESTED),  # of the present episode, which ends when the recent count has fallen
        ("highest", "f4", TESTED),  # of past episodes' peaks, as of `ended`
        ("second", "f4", TESTED),
        ("ended", "f4"),
        ("evidence", "f4"),  # at its newest event, or 0 if that set no new peak
        ("strongest", "f4"),  # evidence in the present episode
        ("rise", "i4"),  # the number of the rise whose events it last shared, or 0
        ("affinity", "f4"),  # the share of its newest events that were that rise's
        ("shared", "f4"),  # its count in that rise's events, once it is a member; 0 before
    ],
    align=True,
)
STREAM = np.dtype(
    [
        ("origin", "f8"),  # the epoch second at which the clock read 0
        ("now", "f8"),
        ("age", "f8"),  # `now`, and the time before it that the counts cover
        ("exposure", "f8", len(MEMORIES)),  # what a key with one event a horizon would have in `counts`
        ("ordinary", "f8", len(MEMORIES)),  # the counts of keys that are not rising, each by its `level_weight`
        ("pending", "f8"),  # what is still to be added to those
        ("volume", "f8"),  # all events, in the long memory
        ("crowd", "f8"),  # the fewest users that are news at that volume
        ("late", "f8"),  # events in a row that were left out as late
        ("per_past", "f8"),  # the usual count in a horizon for each event of a key's past
        ("level", "f8"),  # in the recent memory
        ("inverse_level", "f8", TESTED),
    ],
    align=True,
)

WARM_UP = 4.0  # horizons without alerts, in which every key counts in the level
UNSEEN = 1.5  # past events that every key is granted; more would hide small stories, and fewer pass coincidences
SHORT_ALLOWANCE = 0.3  # added to the short mean, as two or three events close together are common
DOUBT = 0.3  # the relative variance of a usual count that rests on one horizon
HIGHEST_SHARE = 0.3  # of a peak seen only once, so that a second burst of the same size is still news
PEAK_MEMORY = 400.0
EPISODE_END = 0.4  # of the episode's peak
LEVEL_PRIOR = 3.0  # steady keys that hold the level to 1
BURST_DOUBT = 0.04  # the relative variance of a past peak that is far above the usual count
LEVEL_DOUBT = 0.03  # the relative variance of a level that is far above 1
FAINTEST = 2.0  # nats; weaker evidence is not computed


@inline
def advance(stream: Any, now: float) -> None:
    """Move the stream's clock on. An instant's events stand for up to a horizon before it, as daily totals do."""
    gap = now - stream.now
    covered = min(gap, 1.0)
    for s in range(len(MEMORIES)):
        kept = fade(gap * DECAYS[s])
        stream.exposure[s] = stream.exposure[s] * kept + covered + MEMORIES[s] * (fade(covered * DECAYS[s]) - kept)
        stream.ordinary[s] = (stream.ordinary[s] + stream.pending) * kept
    stream.volume *= fade(gap * DECAYS[LONG])
    stream.pending = 0.0
    stream.now = now
    stream.age += gap
    stream.per_past = 1 / max(stream.exposure[LONG] - stream.exposure[LAGGED], 1e-9)
    for s in range(TESTED):
        stream.inverse_level[s] = 1 / _level(stream, s, 0.0, 0.0)
    stream.level = 1 / stream.inverse_level[RECENT]


@inline
def count(record: Any, stream: Any, users: float, fewest: float, decays: Floats) -> None:
    """Add an event to its key and set the key's `evidence`, which is 0 unless its recent count is over `fewest`.

    `decays` are `DECAYS`. A loop over an argument vectorises, where one of a known length is only unrolled.
    """
    counts = record.counts
    if record.last != stream.now:
        for s in range(len(decays)):
            counts[s] *= fade((stream.now - record.last) * decays[s])
        record.last = stream.now
        if counts[RECENT] * stream.inverse_level[RECENT] < EPISODE_END * record.peak[RECENT]:
            _end_episode(record, stream.now)
    past = max(counts[LONG] - counts[LAGGED], 0.0)
    for s in range(len(MEMORIES)):
        counts[s] += users
    usual = past * stream.per_past
    excess = 0.0 if stream.age < WARM_UP else counts[RECENT] - _most_ordinary(stream, RECENT, usual)
    stream.pending += (users - min(max(excess, 0.0), users)) * level_weight(usual)
    record.evidence = 0.0
    if counts[RECENT] > fewest:
        for s in range(TESTED):
            if counts[s] * stream.inverse_level[s] > record.peak[s]:
                record.peak[s] = counts[s] * stream.inverse_level[s]
                mean = usual * stream.exposure[s]
                if counts[s] > mean and (counts[s] - mean) ** 2 > 2 * FAINTEST * mean:
                    record.evidence = max(record.evidence, _evidence(record, stream, s, past))


@inline
def level_weight(usual: Any) -> Any:
    """What a key's event adds to the level. All busy keys have the same say, and one that is seldom seen has none."""
    return usual / (usual + 1) ** 2


@inline
def usual_count(record: Any, stream: Any) -> float:
    """What a key's recent count would be without a rise."""
    past = max(record.counts[LONG] - record.counts[LAGGED], 0.0)
    return float(past * stream.per_past * stream.exposure[RECENT] * stream.level)


@inline
def likelihood_ratio(seen: float, mean: float, shape: float) -> float:
    """The log of how much likelier a negative binomial count is at a mean of its own size than at `mean`."""
    return float(seen * np.log(seen / mean) - (seen + shape) * np.log((seen + shape) / (mean + shape)))


@inline
def _evidence(record: Any, stream: Any, s: int, past: float) -> float:
    seen = record.counts[s]
    usual = past * stream.per_past
    weight = level_weight(usual)
    own = weight * min(seen, _most_ordinary(stream, s, usual))
    level = _level(stream, s, own, weight * usual * stream.exposure[s])
    peak = max(HIGHEST_SHARE * record.highest[s], record.second[s]) * _peak_fade(record, stream.now)
    mean = (past + UNSEEN) * stream.per_past * stream.exposure[s] + (SHORT_ALLOWANCE if s == SHORT else 0.0)
    burst = max(mean, peak - np.sqrt(peak))  # the rate that a peak proves, less its Poisson noise
    doubt = DOUBT * stream.per_past + BURST_DOUBT * (1 - mean / burst) + LEVEL_DOUBT * (1 - 1 / level) ** 2
    shape = 1 / (1 / (past + UNSEEN) + doubt)
    return likelihood_ratio(seen, level * burst, shape) if seen > level * burst else 0.0


@inline
def _level(stream: Any, s: int, own: float, own_usual: float) -> float:
    """How much busier than usual the keys are, but for one whose part in that is `own`."""
    usual = (stream.ordinary[LONG] - stream.ordinary[LAGGED]) * stream.per_past * stream.exposure[s]
    seen = stream.ordinary[s] + stream.pending - own
    prior = LEVEL_PRIOR * stream.exposure[s]
    return float(max((seen + prior) / (max(usual - own_usual, 0.0) + prior), 1.0))


@inline
def _most_ordinary(stream: Any, s: int, usual: float) -> float:
    """The count beyond which a key's events are left out of the level, or one great burst would hide all others."""
    return float(3 * usual * stream.exposure[s] * stream.level + 3)


@inline
def _peak_fade(record: Any, now: float) -> float:
    return fade(max(now - record.ended, 0.0) / PEAK_MEMORY)


@inline
def _end_episode(record: Any, now: float) -> None:
    kept = _peak_fade(record, now)
    for s in range(TESTED):
        highest = record.highest[s] * kept
        record.second[s] = max(record.second[s] * kept, min(highest, record.peak[s]))
        record.highest[s] = max(highest, record.peak[s])
        record.peak[s] = 0.0
    record.ended = now
    record.strongest = 0.0
