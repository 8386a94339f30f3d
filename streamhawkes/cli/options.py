"""The options that commands share. A command takes a whole group by annotating one parameter with its class."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamhawkes.errors import InputError

if TYPE_CHECKING:
    from streamhawkes.events import Fields
    from streamhawkes.topics.settings import TopicSettings

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="JSON Lines, JSON, CSV, TSV or Parquet, compressed or not; a folder; a pattern; or - for standard input.",
    ),
]


def _field(about: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(
        help=about, metavar=metavar, rich_help_panel="Fields (a name, a number from 1, or a.dotted.path)"
    )


def _file(about: str, metavar: str) -> Any:
    return typer.Option(help=about, metavar=metavar, rich_help_panel="Files")


def _model(about: str, metavar: str, default: str | bool = False, **limits: Any) -> Any:
    return typer.Option(help=about, metavar=metavar, show_default=default, rich_help_panel="Model", **limits)


def _topics(about: str, metavar: str) -> Any:
    return typer.Option(help=about, metavar=metavar, rich_help_panel="Topics")


@dataclass(frozen=True)
class FieldOptions:
    """How records become events."""

    time: Annotated[str | None, _field("When the event happened. Found by its usual names, like the next three.")] = (
        None
    )
    item: Annotated[str | None, _field("What was shared, bought or searched for; may be a list. 'none' for none.")] = (
        None
    )
    text: Annotated[str | None, _field("Text in which to find topics and words.")] = None
    user: Annotated[str | None, _field("Who did it.")] = None
    segment: Annotated[str | None, _field("A country, language or the like, to keep separate lists for.")] = None
    title: Annotated[str | None, _field("The item's name, for display.")] = None
    weight: Annotated[str | None, _field("How many events the record stands for.")] = None
    id: Annotated[str | None, _field("The event's id; a repeat is dropped.")] = None
    where: Annotated[
        list[str] | None, _field("Keep only matching records; != drops them. Repeatable.", "FIELD=A,B")
    ] = None
    time_format: Annotated[
        str | None, _field("day-first, month-first, epoch, s, ms, us, ns, excel, or a pattern: %Y%m%d.", "FORMAT")
    ] = None
    timezone: Annotated[
        str | None, _field("For times without a zone, for display and for the daily clock. UTC by default.", "ZONE")
    ] = None

    def fields(self) -> "Fields":
        from streamhawkes.events import Fields

        return Fields(**_without_none(asdict(self)))


@dataclass(frozen=True)
class FileOptions:
    """How a log is read."""

    since: Annotated[str | None, _file("Leave out events before this time.", "TIME")] = None
    until: Annotated[str | None, _file("Leave out events from this time on.", "TIME")] = None
    encoding: Annotated[str | None, _file("Such as cp1252 or shift_jis. UTF-8 and UTF-16 need none.", "NAME")] = None
    rejected: Annotated[Path | None, _file("Write each damaged record here, with its line and reason.", "FILE")] = None


@dataclass(frozen=True)
class EngineOptions:
    """The engine's settings. One that the user did not give is None."""

    horizon: Annotated[
        str | None, _model("How far ahead to forecast, such as 15m or 1d.", "DURATION", "to suit a log, else 1h")
    ] = None
    max_topics: Annotated[int | None, _model("Topics kept at a time.", "N", "32", min=1)] = None
    max_keys: Annotated[int | None, _model("Items or words kept; the coldest make way.", "N", "1000000", min=1)] = None
    seed: Annotated[int | None, _model("The same seed and events give the same result.", "N", "0", min=0)] = None
    stop_words: Annotated[Path | None, _topics("Words to ignore as well as the built-in ones, one a line.", "FILE")] = (
        None
    )
    phrases: Annotated[Path | None, _topics("Phrases to keep whole, one a line.", "FILE")] = None
    kernel: Annotated[
        str | None, _topics("How a user's interest fades: power_law (the default) or exponential.", "NAME")
    ] = None
    cutoff: Annotated[float | None, _topics("The power law's c, in seconds. Learned, like the next two.", "C")] = None
    exponent: Annotated[float | None, _topics("The power law's θ.", "THETA")] = None
    decay: Annotated[float | None, _topics("The exponential's rate, per second.", "RATE")] = None

    def given(self, fields: FieldOptions) -> dict[str, Any]:
        """The arguments of `Engine` that the user gave, with the horizon in seconds."""
        from streamhawkes.events import parse_duration

        settings = {
            "horizon": None if self.horizon is None else parse_duration(self.horizon),
            "max_topics": self.max_topics,
            "max_keys": self.max_keys,
            "seed": self.seed,
            "timezone": fields.timezone,
            "topic_settings": self._topic_settings(),
        }
        return _without_none(settings)

    def _topic_settings(self) -> "TopicSettings | None":
        lists = {"stop_words": self.stop_words, "phrases": self.phrases}
        kernel: dict[str, Any] = {name: getattr(self, name) for name in ("kernel", "cutoff", "exponent", "decay")}
        chosen = _without_none(kernel | {name: _lines(path) for name, path in lists.items() if path})
        if not chosen:
            return None
        from streamhawkes.topics.settings import TopicSettings

        return TopicSettings(**chosen)


def _without_none(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").splitlines()
    except UnicodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
