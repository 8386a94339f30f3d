"""A log's top stories as a timeline for a terminal."""

from datetime import datetime
from typing import Any

import pyarrow as pa
from rich.text import Text

from streamhawkes.cli.output.cells import new_console, new_table, shortened
from streamhawkes.events import time_zone


def show_timeline(stories: pa.Table, top: int | None, timezone: str) -> None:
    """Print the first `top` rows of a table from `engine.stories()`, in order of time."""
    console = new_console()
    if not len(stories):
        return
    best = stories.slice(0, top).sort_by("began").to_pylist()
    zone = time_zone(timezone)
    began = [story["began"].astimezone(zone) for story in best]
    columns = {
        "began": [f"{time:%Y-%m-%d %H:%M}" for time in began],
        "peak": [_peak(time, story["peak"].astimezone(zone)) for time, story in zip(began, best, strict=True)],
        "events": [f"{story['events']:,}{'+' * (story['ended'] is None)}" for story in best],
        "score": [f"{story['score']:.1f}" for story in best],
    }
    room = max(console.width - sum(max(map(len, [name, *cells])) + 2 for name, cells in columns.items()), 12)
    table = new_table()
    for name in ("began", "story", "peak", "events", "score"):
        table.add_column(name, justify="left" if name in ("began", "story") else "right", no_wrap=True)
    for story, start, *figures in zip(best, *columns.values(), strict=True):
        lines = (shortened(line, room, style) for line, style in zip(_lines(story), ("bold", "dim"), strict=False))
        table.add_row(start, Text("\n").join(lines), *figures)

    console.print(Text(f"Top stories, in {timezone} time", "bold"))
    console.print(table)
    notes = ["+: still going on."] * any(story["ended"] is None for story in best)
    if more := len(stories) - len(best):
        notes.append(f"{more:,} more: see --top and --stories.")
    console.print(Text(" ".join(notes) + "\n" * bool(notes), "dim"))


def _lines(story: dict[str, Any]) -> list[str]:
    """The title, and an example that says something else, or else the other items that rose."""
    title = story["title"]
    others = [example.removeprefix("RT @…: ") for example in story["examples"] if title.rstrip("…") not in example]
    items = [member["key"] for member in story["members"] if member["kind"] == "items"][1:]
    return [title, *(others[:1] or [f"with {', '.join(items)}"] * bool(items))]


def _peak(began: datetime, peak: datetime) -> str:
    return f"{peak:%H:%M}" if peak.date() == began.date() else f"{peak:%m-%d %H:%M}"
