"""The plots of the papers' analyses. Users' text stays out of them, since matplotlib's fonts cover few scripts."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from streamhawkes._numba.compiling import Floats
from streamhawkes.events import format_duration
from streamhawkes.plots.axes import colour, new_axes

_ROUND_DELAYS = (1e-3, 0.01, 0.1, 1, 10, 60, 600, 3600, 6 * 3600, 86400, 7 * 86400, 30 * 86400, 365 * 86400)


def decay_curves(curves: pa.Table, groups: Sequence[int]) -> Axes:
    """The paper's figure 6(a)."""
    axes = new_axes("time since an event", "share of its effect left")
    group, delay, left = (column.to_numpy() for column in curves.columns)
    for key in groups:
        axes.semilogx(delay[group == key], left[group == key], color=colour(key), label=str(key))
    ticks = [tick for tick in _ROUND_DELAYS if delay.min() <= tick <= delay.max()]
    axes.set_xticks(ticks, [format_duration(tick) for tick in ticks])
    axes.minorticks_off()
    axes.legend(title="group", frameon=False, fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    return axes


def spread_against_sensitivity(items: pa.Table) -> Axes:
    """The paper's figure 6(b)."""
    axes = new_axes("SPR: spread over groups", "TSS: sensitivity, per second")
    items = items.filter(items["SPR"].is_valid())
    colours = {group: colour(group) for group in items["group"].unique().to_pylist()}
    size = 16 if len(items) < 500 else 5
    shades = [colours[group] for group in items["group"].to_pylist()]
    axes.scatter(items["SPR"].to_numpy(), items["TSS"].to_numpy(), size, shades, alpha=0.7, lw=0, rasterized=True)
    axes.set_yscale("log")
    axes.set_xlim(0, items["SPR"].to_numpy().max(initial=0) * 1.05 + 0.01)
    return axes


def group_influence(matrix: Floats) -> Axes:
    """The paper's figure 6(c)."""
    axes = new_axes("from group", "to the items of group")
    axes.figure.colorbar(axes.imshow(matrix, "Blues", vmin=0, vmax=1, interpolation="none"), ax=axes, label="R")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    return axes


def network(nodes: pa.Table, links: pa.Table) -> Axes:
    """The links among some items, which stand in a ring by group and are numbered by their row from 1."""
    axes = new_axes("", "")
    groups = nodes["group"].to_pylist()
    angle = 2 * np.pi * np.argsort(np.argsort([group or 0 for group in groups], kind="stable")) / len(nodes)
    place = dict(zip(nodes["key"].to_pylist(), zip(np.sin(angle), np.cos(angle), strict=True), strict=True))
    shown = [row for row in links.to_pylist() if row["source"] != row["target"] and row["target"] in place][:80]
    for row in shown:
        weight = row["influence"] / shown[0]["influence"]
        style = {"arrowstyle": "-|>", "shrinkA": 10, "shrinkB": 10, "connectionstyle": "arc3,rad=0.15"}
        ink = {"color": "#334155", "lw": 0.3 + 2 * weight, "alpha": 0.15 + 0.65 * weight}
        axes.annotate("", place[row["target"]], place[row["source"]], arrowprops=style | ink)
    for number, ((x, y), group) in enumerate(zip(place.values(), groups, strict=True), 1):
        axes.scatter(x, y, 300, "white", edgecolors=colour(group), linewidths=2.5, zorder=4)
        axes.text(x, y, str(number), ha="center", va="center_baseline", fontsize=8, zorder=5)
    axes.set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15), aspect=1)
    axes.set_axis_off()
    return axes


def histogram(values: Floats, label: str, counted: str) -> Axes:
    """A histogram of probabilities."""
    axes = new_axes(label, counted)
    axes.hist(values.clip(0, 1), 20, range=(0, 1), color=colour(0), rwidth=0.9)
    return axes


def group_certainty(items: pa.Table) -> Axes:
    return histogram(items["probability"].to_numpy(), "probability that an item is in its listed group", "items")


def likeliest_parents(parents: pa.Table, events: int) -> Axes:
    parents = parents.filter(parents["parent"].is_valid())
    likeliest = np.zeros(events)
    np.maximum.at(likeliest, parents["event"].to_numpy(), parents["probability"].to_numpy())
    return histogram(likeliest, "ξ of the likeliest earlier event", "events")


def forecasts_against_counts(terms: pa.Table) -> Axes:
    """Each term's queries to come, by the second paper's forecast and by the time-aware one."""
    axes = new_axes("queries so far", "queries to come")
    for column in ("paper_forecast", "remaining"):
        axes.scatter(terms["count"].to_numpy(), terms[column].to_numpy(), 6, alpha=0.5, label=column, rasterized=True)
    axes.set_xscale("symlog")
    axes.set_yscale("symlog")
    axes.legend(frameon=False)
    return axes


def rescaled_gaps(gaps: Floats) -> Axes:
    """Quantiles of the rescaled gaps, as probabilities. Under the true model they lie on the diagonal."""
    axes = new_axes("expected share of gaps", "observed share")
    level = np.linspace(0, 0.999, 200)
    margin = 1.36 / np.sqrt(len(gaps))
    axes.fill_between(level, level - margin, level + margin, color="#cbd5e1", label="95% band")
    axes.plot(level, np.searchsorted(np.sort(gaps), -np.log1p(-level)) / len(gaps), label="this fit")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    return axes


def trace(sweeps: pa.Table, column: str, label: str) -> Axes:
    """One column of the trace, with the burn-in shaded."""
    axes = new_axes("sweep (shaded: burn-in)", label)
    axes.axvspan(0.5, sweeps["burn_in"].to_numpy().sum() + 0.5, color="#e2e8f0")
    axes.plot(sweeps["sweep"].to_numpy(), sweeps[column].to_numpy(), ".-", lw=1, markersize=2)
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    return axes
