"""What is watched for rises, and how readily an alert is raised."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

from streamhawkes.errors import InputError
from streamhawkes.snapshot import FOUND_KINDS, Kind

EVERY_SEGMENT = "*"
_TYPICAL_SEGMENTS = 16  # the lists that share the budget when every segment is watched


@dataclass(frozen=True)
class AlertSettings:
    """docs/alerts.md explains these. They may be changed when a saved engine is loaded.

    `budget` is the number of false alerts allowed in a horizon. `kinds` are the kinds of key that are watched.
    `segments` are watched in place of the whole stream; "*" is the whole stream and every segment. A key needs
    `min_users` recent users to raise an alert. The items and terms in `watchlist` need less evidence than others.
    Without `figures`, alerts have no forecast and their `row` has only a key and a title, which spares 1 ms for each.
    """

    budget: float = 0.01
    kinds: Sequence[Kind] = FOUND_KINDS
    segments: Sequence[str] = ()
    min_users: int = 4
    watchlist: Sequence[str] = ()
    figures: bool = True

    def __post_init__(self) -> None:
        for name in ("kinds", "segments", "watchlist"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(map(str, given)))
        if not isinstance(self.budget, Real) or not 0 < self.budget <= 1:
            raise InputError(f"the alert budget must be above 0 and at most 1, such as 0.01, not {self.budget!r}")
        if unknown := [kind for kind in self.kinds if kind not in FOUND_KINDS]:
            raise InputError(f"an alert kind must be one of {', '.join(FOUND_KINDS)}, not {unknown[0]!r}")
        if not isinstance(self.min_users, Real) or not 1 <= self.min_users < 2**62:
            raise InputError(f"the fewest users for an alert must be 1 or more, not {self.min_users!r}")
        object.__setattr__(self, "budget", float(self.budget))
        object.__setattr__(self, "min_users", int(self.min_users))
        object.__setattr__(self, "figures", bool(self.figures))

    def watches(self, kind: Kind, segment: str | None) -> bool:
        """Whether a list is watched. The segment None is the whole stream."""
        return kind in self.kinds and (EVERY_SEGMENT in self.segments or segment in (self.segments or (None,)))

    def leads(self, kind: Kind) -> bool:
        """Whether a key of this kind may raise an alert. A new topic is often an old subject, so its terms decide."""
        return kind != "topics" or "terms" not in self.kinds

    @property
    def lists(self) -> int:
        """Among how many lists of one kind the budget is shared."""
        return _TYPICAL_SEGMENTS if EVERY_SEGMENT in self.segments else max(len(self.segments), 1)

    def to_dict(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON values."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}
