"""An engine's plots: one key's history and forecast, and the timeline of alerts."""

from datetime import datetime, timedelta, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from streamhawkes.events import format_duration
from streamhawkes.plots.axes import colour, figure_of, new_axes

FAN = (0.05, 0.25, 0.5, 0.75, 0.95)  # the quantiles that `history_and_forecast` is given
MOST_ALERTS = 25  # the largest are shown
LONGEST_TITLE = 50


def history_and_forecast(row: dict[str, Any], forecasts: pa.Table, now: datetime, horizon: float) -> Figure:
    """A key's count as it grew through the last horizons, and a fan of how it may go on."""
    axes = new_axes("", "events so far", (8, 3.7))
    history = np.array(row["history"])
    edges = date2num([now - timedelta(seconds=horizon * back) for back in range(len(history), -1, -1)])
    axes.plot(edges, row["count"] - history.sum() + np.r_[0, history.cumsum()], color="black", label="count")
    ahead = date2num([now + timedelta(seconds=seconds) for seconds in (0, *forecasts["ahead_seconds"].to_pylist())])
    low, lower, median, upper, high = row["count"] + np.array([[0] * len(FAN), *forecasts["quantiles"].to_pylist()]).T
    axes.plot(ahead, median, color=colour(0), label="median")
    axes.fill_between(ahead, lower, upper, color=colour(0), alpha=0.35, lw=0, label="50% range")
    axes.fill_between(ahead, low, high, color=colour(0), alpha=0.15, lw=0, label="90% range")
    axes.legend(frameon=False, loc="upper left")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    title = f"{_short(row['title'] or str(row['key']))}: {row['recent']:,.0f} in the last {format_duration(horizon)}"
    axes.set_title(title, loc="left", parse_math=False)
    return _with_dates(axes, now.tzinfo)


def timeline(alerts: pa.Table, zone: tzinfo) -> Figure:
    """A row for each alert: a line from its start to its end, and at its peak a dot whose area is its size."""
    rows = alerts.sort_by([("events", "descending")]).slice(0, MOST_ALERTS).sort_by("started").to_pylist()
    axes = new_axes("", "", (9, 1.2 + 0.28 * len(rows)))
    largest = max((row["events"] for row in rows), default=0) + 1
    for place, row in enumerate(rows):
        axes.plot(date2num([row["started"], row["at"]]), [place, place], color=colour(None))
        axes.scatter(date2num(row["peak"]), place, 10 + 200 * row["events"] / largest, color=colour(0), zorder=3)
    axes.set_yticks(range(len(rows)), [f"{_short(r['title'])} ({r['events']:,})" for r in rows], parse_math=False)
    axes.set_ylim(len(rows), -1)
    axes.grid(axis="y", alpha=0.3)
    shown = f"The largest {len(rows)} of " if len(rows) < len(alerts) else ""
    axes.set_title(f"{shown}{len(alerts):,} alerts, with their events", loc="left")
    return _with_dates(axes, zone)


def _with_dates(axes: Axes, zone: tzinfo | None) -> Figure:
    axes.xaxis.set_major_locator(locator := AutoDateLocator(zone))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, zone))
    return figure_of(axes)


def _short(title: str) -> str:
    return title if len(title) <= LONGEST_TITLE else title[: LONGEST_TITLE - 1] + "…"
