"""What goes on the report's pages. Their wording and layout are in the templates."""

from datetime import datetime
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.chp.models.comparison import MEASURES
from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.chp.models.model import BatchModel
from streamhawkes.events import format_duration, time_zone
from streamhawkes.report import plots
from streamhawkes.report.figures import cell, figure
from streamhawkes.topics.batch.model import LDAHawkes

_ROWS = 20  # of a ranked table
_CURVES = 12  # the busiest groups'
_MEMBERS = 5  # shown for a group

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("streamhawkes.report"), autoescape=True, undefined=jinja2.StrictUndefined
)
TEMPLATES.filters |= {"figure": figure, "duration": format_duration, "colour": plots.colour}
TEMPLATES.globals["cell"] = cell


def page(
    model: BatchModel, title: str = "", horizon: float = 3600, comparison: pa.Table | None = None, timezone: str = "UTC"
) -> str:
    """The CHP paper's analyses of a fitted model. `comparison` is what `chp.comparison.compare` gave."""
    items = model.items
    time = model.events["time"]
    fit = model.goodness_of_fit()
    forecast = model.forecast(horizon)
    names = dict(zip(items["key"].to_pylist(), pc.coalesce(items["title"], items["key"]).to_pylist(), strict=True))
    trace = model.trace
    scores = [] if comparison is None else comparison.to_pylist()
    return TEMPLATES.get_template("items.html").render(
        title=title,
        kind=type(model).__name__,
        names=names,
        events=len(time),
        span=[datetime.fromtimestamp(time[row].as_py(), time_zone(timezone)) for row in (0, -1)],
        horizon=horizon,
        forecast=_top(forecast, "forecast").to_pylist(),
        scores=scores,
        best={measure: best(row[measure] for row in scores) for measure, best in MEASURES.items() if scores},
        fit=fit,
        fit_plot=plots.rescaled_gaps(fit.gaps),
        trace_plot=len(trace) and plots.trace(trace, "log_likelihood", "log-likelihood"),
        groups=_groups(model, items) if isinstance(model, CHP) and len(model.groups) else None,
        influence=_influence(model, items) if pc.max(items["influence"]).as_py() > 0 else None,
    )


def terms_page(model: LDAHawkes, title: str = "") -> str:
    """The LDA-Hawkes paper's forecasts, and the topics behind them."""
    terms = model.terms
    queries = model.queries
    has_users = terms["paper_forecast"].null_count == 0
    return TEMPLATES.get_template("terms.html").render(
        title=title,
        kind="LDA-Hawkes",
        queries=len(queries),
        vocabulary=len(terms),
        shape=model.shape if has_users else {},
        topics=model.topics.to_pylist(),
        terms=terms[: 2 * _ROWS].to_pylist(),
        sureness=plots.histogram(queries["probability"].to_numpy(), "φ of the likeliest topic", "queries"),
        scatter=has_users and plots.forecasts_against_counts(terms),
    )


def _groups(model: CHP, items: pa.Table) -> dict[str, Any]:
    groups = model.groups
    process = model.process
    trace = model.trace
    busiest = sorted(_top(groups, "count")["key"].to_pylist()[:_CURVES])
    sensitive = items.append_column("strongest", pa.array(process.weight.argmax(1)))
    sureness = process.membership.max(1)
    return {
        "rows": [row | {"members": row["members"][:_MEMBERS]} for row in groups.to_pylist()],
        "curves": plots.decay_curves(model.decay_curves, busiest),
        "matrix": plots.group_influence(model.group_influence),
        "sureness": plots.histogram(sureness[sureness > 0], "θ of the likeliest group", "items"),
        "scatter": plots.spread_against_sensitivity(items),
        "sensitive": _top(sensitive, "TSS", 10).to_pylist(),
        "trace": len(trace) and plots.trace(trace, "groups", "groups"),
    }


def _influence(model: BatchModel, items: pa.Table) -> dict[str, Any]:
    nodes = _top(items, "influence")
    links = model.influence_network(sources=_ROWS)
    across = links.filter(pc.not_equal(links["source"], links["target"]))
    parents = model.parents(0.05)
    event = parents["event"].to_numpy()
    probability = parents["probability"].to_numpy()
    triggered = parents["parent"].is_valid().to_numpy()
    events = pc.sum(items["count"]).as_py()
    likeliest = np.zeros(events)
    np.maximum.at(likeliest, event[triggered], probability[triggered])
    return {
        "share": pc.sum(items["influence"]).as_py() / events,
        "items": nodes.to_pylist(),
        "links": across[:10].to_pylist(),
        "network": len(across) and plots.network(nodes, across),
        "parents": plots.histogram(likeliest, "ξ of the likeliest earlier event", "events"),
    }


def _top(table: pa.Table, column: str, rows: int = _ROWS) -> pa.Table:
    return table.sort_by([(column, "descending")])[:rows]
