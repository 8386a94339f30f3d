"""The options that set up an engine."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamhawkes.cli.options.records import FieldOptions, without_none
from streamhawkes.errors import InputError

if TYPE_CHECKING:
    pass


def _model(about: str, metavar: str, default: str | bool = False, **limits: Any) -> Any:
    return typer.Option(help=about, metavar=metavar, show_default=default, rich_help_panel="Model", **limits)


def _topics(about: str, metavar: str) -> Any:
    return typer.Option(help=about, metavar=metavar, rich_help_panel="Topics")


@dataclass(frozen=True)
class EngineOptions:
    """The engine's settings. One that the user did not give is None."""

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
    stop_words: Annotated[Path | None, _topics("Words to ignore as well as the built-in ones, one a line.", "FILE")] = (
        None
    )
    phrases: Annotated[Path | None, _topics("Phrases to keep whole, one a line.", "FILE")] = None
    no_examples: Annotated[
        bool, typer.Option("--no-examples", help="Keep and show no texts as examples.", rich_help_panel="Topics")
    ] = False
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
            "query_min_users": self.query_min_users,
            "seed": self.seed,
            "timezone": fields.timezone,
            "holidays": self.holidays,
            "topic_settings": self._topic_settings(),
        }
        return without_none(settings)

    def _topic_settings(self) -> dict[str, Any] | None:
        lists = {"stop_words": self.stop_words, "phrases": self.phrases}
        kernel: dict[str, Any] = {name: getattr(self, name) for name in ("kernel", "cutoff", "exponent", "decay")}
        chosen = without_none(kernel | {name: read_lines(path) for name, path in lists.items() if path})
        return (chosen | {"examples": False} if self.no_examples else chosen) or None


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").splitlines()
    except UnicodeError:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
