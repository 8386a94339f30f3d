"""What is read from a tracker at one time."""

from typing import NamedTuple, Protocol

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.tracking.tracker import Tracker


class Reading(NamedTuple):
    """Some keys' counters, decayed to one time, and their Hawkes parameters. Time is activity time."""

    decayed: Floats  # (keys, SCALES)
    total: Floats  # all its events
    age: Floats  # since its first event
    idle: Floats  # since its newest
    profile: Ints  # the number of its own seasonal profile, or 0
    own: Floats  # α, its lasting self-excitation
    baseline: Floats  # μ
    gain: Floats  # g₀: its latest events, over those that μ and α expected
    member: Ints  # its row in the model's groups, or -1
    dispersion: Floats  # the factor on its variance from rows that stand for many events

    def take(self, places: Ints) -> "Reading":
        return Reading._make(column[places] for column in self)


class Span(NamedTuple):
    """The time from a view until some seconds later."""

    duration: float  # in activity time
    seasonal: Floats  # the mean of each seasonal profile in it
    from_groups: Floats  # the events that the groups cause in each member, and last a 0 for keys in no group


class Reader(Protocol):
    """What the Hawkes model's closed forms need of a `TrackerView`."""

    tracker: Tracker
    at: float
    now: float
    elapsed: float

    @property
    def stream(self) -> Floats: ...

    @property
    def per_count(self) -> Floats: ...

    def read(self, slots: Ints) -> Reading: ...

    def pace(self, start: float, stop: float) -> tuple[float, Floats]: ...
