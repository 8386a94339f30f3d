"""An engine's settings, checked; and which of them a saved engine can change."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from streamhawkes.alerts.settings import AlertSettings
from streamhawkes.errors import InputError, whole_number
from streamhawkes.events import format_duration, parse_duration, time_zone
from streamhawkes.topics.settings import MOST_TOPICS, TopicSettings
from streamhawkes.tracking.holidays import checked_country

HORIZONS = (0.001, 10 * 366 * 86400)  # the shortest and the longest, in seconds
MOST_QUERY_USERS = 100  # each takes four bytes for each query
_KERNEL = ("kernel", "cutoff", "exponent", "decay")


@dataclass(frozen=True)
class Settings:
    horizon: float  # seconds
    max_topics: int
    seed: int
    max_keys: int
    timezone: str
    topic_settings: TopicSettings
    alert_settings: AlertSettings
    query_min_users: int
    holidays: str | None  # None for those of the time zone's country

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """From the arguments of `Engine`, by name. The settings of an older release lack the last three."""
        if not HORIZONS[0] <= (seconds := parse_duration(given["horizon"])) <= HORIZONS[1]:
            raise InputError(f"the horizon must be from a millisecond to ten years, not {given['horizon']!r}")
        time_zone(given["timezone"])
        return cls(
            horizon=seconds,
            max_topics=whole_number("max_topics", given["max_topics"], 1, MOST_TOPICS),
            seed=whole_number("seed", given["seed"], 0),
            max_keys=whole_number("max_keys", given["max_keys"], 1),
            timezone=given["timezone"],
            topic_settings=TopicSettings(**_as_dict(given["topic_settings"])),
            alert_settings=AlertSettings(**_as_dict(given.get("alert_settings"))),
            query_min_users=whole_number("query_min_users", given.get("query_min_users", 3), 1, MOST_QUERY_USERS),
            holidays=None if given.get("holidays") is None else checked_country(given["holidays"]),
        )

    def to_dict(self) -> dict[str, Any]:
        """The arguments of `Engine`, as JSON values."""
        return asdict(self, dict_factory=lambda pairs: {k: list(v) if isinstance(v, tuple) else v for k, v in pairs})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """These settings with `changes`, unless one would make what was learned mean something else.

        A dict of `topic_settings` or `alert_settings` changes only the settings that it names.
        """
        old = self.to_dict()
        if unknown := changes.keys() - old.keys():
            raise InputError(f"an engine has no setting {min(unknown)!r}; it has {', '.join(old)}")
        nested = {name: old[name] | _as_dict(changes.get(name)) for name in ("topic_settings", "alert_settings")}
        new = self.checked(old | dict(changes) | nested)
        if new.horizon != self.horizon:
            was, asked = format_duration(self.horizon), format_duration(new.horizon)
            raise _refusal("horizon", was, asked, "all its counts are kept in horizons")
        for name in _KERNEL:
            if (before := getattr(self.topic_settings, name)) != (after := getattr(new.topic_settings, name)):
                raise _refusal(name, before or "left to be learned", after, "its topics were learned with that kernel")
        return new

    def with_max_keys(self, max_keys: int) -> Self:
        return replace(self, max_keys=max_keys)


def _as_dict(settings: Any) -> dict[str, Any]:
    return dict(settings or {}) if isinstance(settings, Mapping | None) else asdict(settings)


def _refusal(name: str, was: object, asked: object, reason: str) -> InputError:
    return InputError(
        f"this state was learned with {name} {was}, which cannot become {asked} because {reason}; "
        "leave that setting out to continue, or start a new state"
    )
