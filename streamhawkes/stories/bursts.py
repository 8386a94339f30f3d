"""How strong the evidence is that a key is bursting, at each of its events.

A key has two *windows*, as in Page's CUSUM. Each grows while it holds so many times the key's usual count, and starts
again when it does not. So a burst is found whether it takes five minutes or two days, and the horizon plays no part.
Counts are of voices (see `voices.py`), and time is in seconds. `python -m replay.constants` chose the constants.
"""

from typing import Any

import numpy as np

from streamhawkes._numba.compiling import Records, fade, inline
from streamhawkes.tracking.surprise import evidence

HOUR, DAY = 3600.0, 86400.0
RATIOS = (1.5, 8.0)  # of the two windows: a busy key that doubles, and a sharp burst
WINDOWS = len(RATIOS)
MEMORY = 30 * DAY  # of the usual rate. A longer one takes seasons for news, and a shorter one misses slow stories
LONGEST = 0.2  # of a window, as a share of that. What lasts longer has become usual
ALLOWANCE = 0.1  # added to each expected count, as two or three posts close together are common
DOUBT = 0.07  # the relative variance of a usual count, until the key has been calm for long
CALM = (2000.0, DAY / 3)  # voices and seconds without a burst, over which that falls by a factor of e...
LEAST_DOUBT = 0.004  # ...down to this
UNEVEN = 100.0  # voices that a window seldom reaches by chance alone. A key whose window did is no longer calm
NOISE = 12.0  # the evidence from which a burst makes its key wilder
LEARNING = 0.1  # the power of a burst's excess over that, by which it does. More lets one great burst hide the next
NEW_BURSTS = 0.05  # the share of new keys that may begin a story. Where more do, as posts do, all start wilder...
NEW_STEP = 0.1  # ...by this much for each such story
NEW_MEMORY = 4 * DAY
STORY_MEMORY = 3 * HOUR

KEY = np.dtype(
    [
        ("past", "f8"),  # its voices, decayed until `last`
        ("last", "f8"),
        ("count", "f8", WINDOWS),  # the voices in each window
        ("start", "f8", WINDOWS),  # and the stream's time and volume before it
        ("volume", "f8", WINDOWS),
        ("first", "i8", WINDOWS),  # the position of its first event
        ("doubt", "f4"),
        ("wildness", "f4"),  # by which its evidence is divided
        ("highest", "f4"),  # evidence in the present burst, undivided
        ("evidence", "f4"),  # at its newest event...
        ("window", "i4"),  # ...in this window
        ("reviewed", "f4"),  # the evidence at which the finder last looked at it
        ("weight", "f4"),  # in its story, if it is one of a story's main keys...
        ("story", "i4"),  # ...whose place this is; else 0
    ],
    align=True,
)
STREAM = np.dtype(
    [
        ("latest", "f8"),  # in epoch seconds
        ("now", "f8"),  # seconds since its start. Unlike `latest`, it is never set back
        ("before", "f8"),  # `now` at the previous instant. A row of totals stands for the time since then
        ("volume", "f8"),  # all its events, and those until `before`
        ("volume_before", "f8"),
        ("seconds", "f8"),  # its time, its volume and its rows, decayed as a key's `past` is
        ("past", "f8"),
        ("rows", "f8"),
        ("memory", "f8"),
        ("new_wildness", "f8", 3),  # with which a key of each kind starts
        ("stories", "f8"),  # that began in the last few hours, and the items that joined one without texts
        ("open", "f8"),  # stories
        ("late", "f8"),  # events in a row that were left out as late
        ("clock", "f8"),  # on which stories end: seconds that pass more slowly while the stream is quiet
        ("claimed", "f8"),  # the events a second that the open stories' keys usually have
        ("due", "f8"),  # no open story ends before this, by that clock
    ],
    align=True,
)


def new_key() -> Records:
    key = np.zeros(1, KEY)
    key["doubt"] = DOUBT
    key["wildness"] = 1
    return key


def note_story(stream: Any, key: Any, kind: int) -> None:
    """Count a story that this key has begun."""
    stream["stories"] += 1
    if key["past"] < key["count"][key["window"]] + 2:
        stream["new_wildness"][kind] *= 1 + NEW_STEP


@inline
def advance(stream: Any, gap: float) -> None:
    """Move on to an instant that is `gap` seconds later."""
    kept = fade(gap / stream.memory)
    stream.seconds = stream.seconds * kept + min(gap * (1 + kept) / 2, stream.memory)
    stream.past *= kept
    stream.rows *= kept
    stream.stories *= fade(gap / STORY_MEMORY)
    if int(stream.now / HOUR) != int((stream.now + gap) / HOUR):
        for kind in range(len(stream.new_wildness)):
            stream.new_wildness[kind] **= fade(max(gap, HOUR) / NEW_MEMORY)
    stream.before = stream.now
    stream.volume_before = stream.volume
    stream.now += gap


@inline
def count(key: Any, stream: Any, kind: int, voice: float, position: int) -> None:
    """Add an event to a key, and set the key's `evidence`. The stream has yet to count the event."""
    if not key.past:
        key.wildness = stream.new_wildness[kind] = max(stream.new_wildness[kind] * (1 - NEW_STEP * NEW_BURSTS), 1.0)
        key.last = stream.now
    idle = stream.now - key.last
    kept = fade(idle / stream.memory)
    key.past *= kept
    key.last = stream.now
    key.wildness = max(key.wildness * kept, 1.0)
    if key.wildness == 1:
        key.doubt = max(key.doubt / (1 + min(voice / CALM[0], idle / CALM[1])), LEAST_DOUBT)
    strongest = 0.0
    for window in range(WINDOWS):
        expected, doubt = _expected(key, stream, window)
        if key.count[window] <= RATIOS[window] * expected or stream.now - key.start[window] > LONGEST * stream.memory:
            key.doubt = DOUBT if key.count[window] > UNEVEN + 2 * voice else key.doubt
            key.count[window] = 0.0
            key.start[window] = stream.before
            key.volume[window] = stream.volume_before
            key.first[window] = position
            if voice <= 2:  # most events end here
                key.count[window] = voice
                continue
            expected, doubt = _expected(key, stream, window)
        key.count[window] += voice
        if key.count[window] > max(expected + ALLOWANCE, 2.0):
            own = evidence(key.count[window], expected + ALLOWANCE, doubt + key.doubt)
            if own > strongest:
                strongest = own
                key.window = window
    key.past += voice
    if strongest < key.highest / 3:
        _end_burst(key)
    if strongest > NOISE:
        key.highest = max(key.highest, strongest)
    key.evidence = strongest / key.wildness
    key.reviewed = min(key.reviewed, 3 * key.evidence)


@inline
def _expected(key: Any, stream: Any, window: int) -> tuple[float, float]:
    """The count that a key's past foretells in a window, and its relative variance. Any key has a past of one voice.

    That is by its past rate or by its past share of the other keys' events, whichever is more. So neither the end of an
    outage nor a jump in the whole stream is a burst, and a young stream is warm as soon as it has had enough events.
    """
    seconds = stream.now - key.start[window]
    others = stream.volume - key.volume[window] - key.count[window]
    kept = 1 / (1 + seconds / stream.memory / 2)  # about the share of the window that the decayed sums still hold
    past = max(key.past - kept * key.count[window], 0.0) + 1
    others_before = max(stream.past - key.past - kept * others, 0.0)
    rest = others_before / (others_before + past)  # the chance that the next event is another key's
    by_rate = (seconds + 1e-6) / max(stream.seconds - kept * seconds, 1e-9)
    by_share = (others + rest) / (others_before + 1 + past / 20)  # a key may be all of the stream
    return past * max(by_rate, by_share), 1 / past + max(1 - by_rate / (by_share + 1e-12), 0) * rest / (others + 1)


@inline
def _end_burst(key: Any) -> None:
    """Each key is held against its own past bursts, so a wild key does not raise the bar for any other."""
    key.doubt = DOUBT
    key.wildness *= max(key.highest / NOISE / key.wildness, 1.0) ** LEARNING
    key.highest = 0.0
