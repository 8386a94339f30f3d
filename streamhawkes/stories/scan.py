"""The one loop that every event goes through. It counts the event's keys, and gives it to an open story if it fits."""

from typing import Any, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Ints, Records, inline, lean_kernel, prefetch
from streamhawkes._numba.hashing import MISSING
from streamhawkes.stories.bursts import HOUR, advance, count
from streamhawkes.stories.recent import WATCH, EventColumns, KeyColumns

DONE, DUE, GROWN = -1, -2, -3  # why a scan stops, unless it is for a key

LEAST_BAR = 14.7  # the evidence that noise seldom reaches in a stream of one row an hour...
BAR_SLOPE = 0.6  # ...and what is added for each factor of e in its rate, which gives noise more chances
MOST_STORIES = 40.0  # in a few hours, or twice as many open. Beyond these the bar rises steeply, as nobody reads more
LISTING = 0.72  # the share of that bar, which is for alerts, that makes a story
RISE = 1.2  # the factor by which a key's evidence grows before it is looked at again
FIT = 0.6  # of a text to a story, where its typical text has 1
WARM = 3.0  # the evidence from which a key's events may be quoted, should it become a story
BY_TIME = 0.25  # the part of the stream's clock that runs by time. The rest runs by the events that are in no story
FEWEST_LATE = 256  # late events in a row, after which the stream is set back to them
AHEAD = 8  # occurrences by which a key's record is fetched early

OPEN = np.dtype(
    [
        ("id", "i8"),  # 0 for a free place
        ("events", "f8"),
        ("review", "f8"),  # the events at which it is looked at again
        ("needed", "f8"),  # or the evidence of one of its main keys at which it is
        ("gap", "f8"),  # what each event adds to its life, on the stream's clock...
        ("patience", "f8"),  # ...up to this much ahead
        ("due", "f8"),  # when it ends
    ],
    align=True,
)


class Scanned(NamedTuple):
    """What the loop reads and writes, apart from the events."""

    stream: Records  # (1) of STREAM
    keys: Records  # of KEY
    stories: Records  # of OPEN, by place. Place 0 is never used
    topics: Ints  # (n, 2): at a topic's id modulo n, that id and its story's place


@inline
def noise_bar(stream: Any) -> float:
    bar = LEAST_BAR + BAR_SLOPE * np.log(max(HOUR * stream.rows / max(stream.seconds, 1.0), 1.0))
    return float(bar * max(max(stream.stories, stream.open / 2) / MOST_STORIES, 1.0) ** 4)


@lean_kernel
def scan(
    state: Scanned, events: EventColumns, keys: KeyColumns, slots: Ints, start: int, stop: int, first: int,
    lateness: float, most_needed: float,
) -> tuple[int, int]:  # fmt: skip
    """Count the rows from `start` until `stop`, or until one needs the finder. Returns that row, and why.

    The reason is the slot of a key that is bursting, or GROWN; or DUE, if a story ends before that row is counted.
    `slots` are those of the last of the `keys`. `first` is the position of row 0 in the stream. An event is left out if
    it is more than `lateness` seconds older than the newest. No key needs more evidence than `most_needed`.
    """
    stream, shift = state.stream[0], len(keys.hash) - len(slots)
    for row in range(start, stop):
        gap = events.time[row] - stream.latest
        if gap < -lateness:
            stream.late += 1
            if stream.late <= FEWEST_LATE:
                continue
            stream.latest = events.time[row]
        stream.late = 0
        if gap > 0:
            stream.latest = events.time[row]
            claimed = min(stream.claimed * stream.seconds / max(stream.past, 1.0), 1.0)
            stream.clock += (BY_TIME + (1 - BY_TIME) * claimed) * gap
            advance(stream, gap)
        if stream.volume == stream.volume_before and stream.clock > stream.due:
            stream.due = np.inf
            for story in state.stories:
                stream.due = min(stream.due, story.due if story.id else np.inf)
            if stream.clock > stream.due:
                return row, DUE
        own = range(events.start[row] - shift, events.stop[row] - shift)
        place = _story_of(state, slots, own, events.topic[row])
        reason, strongest = DONE, 0.0
        for each in own:
            prefetch(state.keys, slots[np.uint64(min(each + AHEAD, len(slots) - 1))])
            key = state.keys[np.uint64(slots[each])]
            if keys.voice[each + shift] > 0:
                count(key, stream, keys.kind[each + shift], keys.voice[each + shift], first + row)
                events.is_kept[row] |= key.evidence > WARM
                if each != own.start and keys.kind[own.start + shift] == WATCH:
                    continue  # the keys after a watch only serve to describe its story
                needed = state.stories[place].needed if place else RISE * key.reviewed
                if key.evidence > max(WARM, strongest, needed) and (not place or place == key.story):
                    reason, strongest = slots[each], key.evidence
        volume = events.weight[row] if events.user[row] == MISSING else 1
        stream.volume += volume
        stream.past += volume
        stream.rows += 1
        if strongest and strongest < min(LISTING * noise_bar(stream), most_needed):
            reason = DONE
        if place:
            story = state.stories[place]
            events.story[row] = story.id
            events.is_kept[row] = True
            story.events += events.weight[row]
            story.due = min(story.due + volume * story.gap, stream.clock + story.patience)
            reason = GROWN if reason == DONE and story.events >= story.review else reason
        else:
            stream.clock += (1 - BY_TIME) * volume * stream.seconds / stream.past
        if reason != DONE:
            return row, reason
    return stop, DONE


@inline
def _story_of(state: Scanned, slots: Ints, own: range, topic: int) -> int:
    """The place of the story whose main keys an event fits best; else that of its topic's story; else 0."""
    entry = np.uint64(topic) % np.uint64(len(state.topics))
    place = state.topics[entry, 1] if state.topics[entry, 0] == topic else 0
    best = FIT
    for each in own:
        candidate = state.keys[np.uint64(slots[each])].story
        if candidate:
            fit = 0.0
            for other in range(each, own.stop):
                key = state.keys[np.uint64(slots[other])]
                fit += key.weight if key.story == candidate else 0.0
            if fit > best:
                best = fit
                place = candidate
    return int(place)
