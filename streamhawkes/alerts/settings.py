"""Which stories are told."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from streamhawkes.errors import InputError
from streamhawkes.snapshot import FOUND_KINDS, Kind

EVERY_SEGMENT = "*"
BUDGET = 0.01
BUDGET_SLOPE = 1.75  # the evidence that makes false alerts rarer by a factor of e
WATCHED_BAR = 8.5  # the evidence that a watch needs at that budget, in any stream
_TYPICAL_SEGMENTS = 16  # the lists that share the budget when every segment is watched


@dataclass(frozen=True)
class AlertSettings:
    """docs/stories.md explains these. They may be changed when a saved engine is loaded.

    `budget` is the number of false alerts allowed in a horizon. `kinds` are the kinds of key that are watched.
    `segments` are watched in place of the whole stream; "*" is the whole stream and every segment. A story needs
    `min_users` users and `min_events` events to be told. The watches in `watchlist` need less evidence than other keys.
    Without `figures`, alerts and stories have no forecast and no final size, which spares 2 ms for each.
    Without `in_segments`, a segment has stories of its own only if `segments` names some.
    """

    budget: float = BUDGET
    kinds: Sequence[Kind] = FOUND_KINDS
    segments: Sequence[str] = ()
    min_users: int = 4
    watchlist: Sequence[str] = ()
    figures: bool = True
    min_events: int = 1
    in_segments: bool = True

    def __post_init__(self) -> None:
        for name in ("kinds", "segments", "watchlist"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(map(str, given)))
        if not isinstance(self.budget, Real) or not 0 < self.budget <= 1:
            raise InputError(f"the alert budget must be above 0 and at most 1, such as 0.01, not {self.budget!r}")
        if unknown := [kind for kind in self.kinds if kind not in FOUND_KINDS]:
            raise InputError(f"an alert kind must be one of {', '.join(FOUND_KINDS)}, not {unknown[0]!r}")
        for what in ("users", "events"):
            if not isinstance(fewest := getattr(self, f"min_{what}"), Real) or not 1 <= float(fewest) < 2**62:
                raise InputError(f"the fewest {what} for an alert must be 1 or more, not {fewest!r}")
            object.__setattr__(self, f"min_{what}", int(float(fewest)))
        object.__setattr__(self, "budget", float(self.budget))
        for name in ("figures", "in_segments"):
            object.__setattr__(self, name, bool(getattr(self, name)))

    def watches(self, kind: str, segment: str | None) -> bool:
        """Whether a key of this kind may lead an alert in a list. The segment None is the whole stream."""
        if kind == "watches":
            return True
        return kind in self.kinds and (EVERY_SEGMENT in self.segments or segment in (self.segments or (None,)))

    def bar(self, noise: float, kind: str) -> float:
        """The evidence that an alert needs, where `noise` is what it needs at the default budget in a single list."""
        if kind == "watches":
            return WATCHED_BAR - BUDGET_SLOPE * math.log(self.budget / BUDGET)
        lists = _TYPICAL_SEGMENTS if EVERY_SEGMENT in self.segments else max(len(self.segments), 1)
        return noise - BUDGET_SLOPE * math.log(self.budget / lists / BUDGET)
