"""The options that set up an engine. One that the user did not give is None."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from streamhawkes.cli.options import option, without_none
from streamhawkes.cli.options.records import RecordOptions
from streamhawkes.errors import InputError

_SAME_NAMES = ("max_topics", "max_keys", "query_min_users", "seed", "timezone", "holidays")  # as `Engine` has
_model = partial(option, panel="Model")
_topics = partial(option, panel="Topics")
_alerts = partial(option, panel="Alerts")


@dataclass(frozen=True, kw_only=True)
class EngineOptions(RecordOptions):
    horizon: Annotated[
        str | None, _model("How far ahead to forecast, such as 15m or 1d.", "DURATION", "to suit a log, else 1h")
    ] = None
    max_topics: Annotated[int | None, _model("Topics kept; a few dozen give broad themes.", "N", "4000", min=1)] = None
    max_keys: Annotated[int | None, _model("Items or words kept; the coldest make way.", "N", "1000000", min=1)] = None
    query_min_users: Annotated[
        int | None, _model("List a search query once so many users have typed it.", "N", "3", min=1)
    ] = None
    seed: Annotated[int | None, _model("The same seed and events give the same result.", "N", "0", min=0)] = None
    holidays: Annotated[
        str | None, _model("Whose holidays to learn, such as US or DE-BY, or none.", "COUNTRY", "that of --timezone")
    ] = None
    stop_words: Annotated[Path | None, _topics("Words to ignore besides the built-in ones, one a line.", "FILE")] = None
    phrases: Annotated[Path | None, _topics("Phrases to keep whole, one a line.", "FILE")] = None
    no_examples: Annotated[
        bool, typer.Option("--no-examples", help="Keep and show no texts as examples.", rich_help_panel="Topics")
    ] = False
    kernel: Annotated[
        str | None, _topics("How a user's interest fades: power_law or exponential.", "NAME", "power_law")
    ] = None
    cutoff: Annotated[float | None, _topics("The power law's c, in seconds. Learned, like the next two.", "C")] = None
    exponent: Annotated[float | None, _topics("The power law's θ.", "THETA")] = None
    decay: Annotated[float | None, _topics("The exponential's rate, per second.", "RATE")] = None

    def settings(self) -> dict[str, Any]:
        """The arguments of `Engine` that the user gave, with the horizon in seconds."""
        from streamhawkes.events import parse_duration

        about_topics = without_none(
            stop_words=_lines(self.stop_words),
            phrases=_lines(self.phrases),
            examples=False if self.no_examples else None,
            **{name: getattr(self, name) for name in ("kernel", "cutoff", "exponent", "decay")},
        )
        return without_none(
            horizon=None if self.horizon is None else parse_duration(self.horizon),
            topic_settings=about_topics or None,
            **{name: getattr(self, name) for name in _SAME_NAMES},
        )


@dataclass(frozen=True, kw_only=True)
class AlertOptions(EngineOptions):
    alert_budget: Annotated[float | None, _alerts("False alerts allowed in a horizon.", "RATE", "0.01")] = None
    alert_kind: Annotated[
        list[str] | None, _alerts("Watch only items, topics or terms. May be repeated.", "KIND", "all")
    ] = None
    alert_segment: Annotated[
        list[str] | None,
        _alerts("Watch this segment, not the whole stream. May be repeated; * is the stream and each one.", "VALUE"),
    ] = None
    alert_min_users: Annotated[int | None, _alerts("Tell only of stories with so many users.", "N", "4")] = None
    alert_min_events: Annotated[int | None, _alerts("Tell only of stories with so many events.", "N", "1")] = None
    watchlist: Annotated[Path | None, _alerts("Queries to count and alert on, one a line.", "FILE")] = None

    def settings(self) -> dict[str, Any]:
        from streamhawkes.alerts.settings import AlertSettings

        chosen = without_none(
            budget=self.alert_budget,
            kinds=self.alert_kind or None,
            segments=self.alert_segment or None,
            min_users=self.alert_min_users,
            min_events=self.alert_min_events,
            watchlist=_lines(self.watchlist),
        )
        AlertSettings(**chosen)  # refuses a bad one before anything is read
        return super().settings() | {"alert_settings": chosen}


def _lines(path: Path | None) -> list[str] | None:
    try:
        return path.read_text("utf-8-sig").splitlines() if path else None
    except UnicodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
