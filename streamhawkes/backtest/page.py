"""A backtest as one self-contained HTML page."""

from datetime import datetime

import jinja2
import numpy as np
from matplotlib import rc_context

from streamhawkes.backtest.comparison import COUNTER, ENGINE, Backtest, Comparison
from streamhawkes.backtest.wording import BASELINES, COLUMNS, LEGEND, cells, verdict, what_was_forecast
from streamhawkes.events import time_zone
from streamhawkes.plots.axes import as_url, colour, new_axes
from streamhawkes.report.figures import TEMPLATES

_PLOTTED = 2.0  # times the counter's deviance; a worse method would flatten the others' lines


def page(result: Backtest, title: str = "", timezone: str = "UTC") -> str:
    origins = [origin.astimezone(time_zone(timezone)) for origin in result.origins]
    sections = [
        {
            "kind": kind,
            "verdict": verdict(kind, comparison),
            "rows": cells(comparison),
            "tuned": [method for method in comparison.methods if method.setting],
            "saved": _error_saved(comparison, origins),
            "totals": _totals(comparison, origins),
        }
        for kind, comparison in result.kinds.items()
    ]
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(f"streamhawkes.{name}") for name in ("backtest", "report")])
    template = TEMPLATES.overlay(loader=loader).get_template("backtest.html")
    return template.render(
        kind="Backtest",
        title=title,
        forecasts=what_was_forecast(result),
        origins=origins,
        columns=COLUMNS,
        baselines=BASELINES,
        legend=LEGEND,
        sections=sections,
    )


@rc_context({"date.converter": "concise"})
def _error_saved(comparison: Comparison, origins: list[datetime]) -> str:
    axes = new_axes("", "deviance saved so far")
    counter = next(np.array(method.deviances) for method in comparison.methods if method.name == COUNTER)
    for number, method in enumerate(comparison.methods):
        if method.name == ENGINE or (method.ratio or 0) <= _PLOTTED:
            saved = (counter - method.deviances).cumsum()
            axes.plot(np.array(origins), saved, ".-", markersize=2, color=colour(number), label=method.name)
    axes.legend(frameon=False)
    return as_url(axes)


@rc_context({"date.converter": "concise"})
def _totals(comparison: Comparison, origins: list[datetime]) -> str:
    axes = new_axes("", "events")
    axes.plot(np.array(origins), comparison.actuals, ".", markersize=4, color=colour(None), label="what came")
    axes.plot(np.array(origins), comparison.methods[0].forecasts, lw=1, color=colour(0), label=ENGINE)
    axes.set_ylim(0)
    axes.legend(frameon=False)
    return as_url(axes)
