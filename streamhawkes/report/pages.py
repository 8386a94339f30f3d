"""What goes on the report's pages. Their wording and layout are in the templates."""

from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.chp.analysis.tables import NODES, top
from streamhawkes.chp.models.comparison import MEASURES, doubt_about_groups
from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.chp.models.model import BatchModel
from streamhawkes.events import time_zone
from streamhawkes.plots import analyses
from streamhawkes.plots.axes import as_url, colour
from streamhawkes.report.figures import TEMPLATES, short_names
from streamhawkes.topics.batch.model import LDAHawkes

_TERMS = 40  # rows of their table
_FEW_ROWS = 10  # of the tables of links and of sensitive items
_MEMBERS = 5  # shown for a group


def page(
    model: BatchModel, title: str = "", horizon: float = 3600, comparison: pa.Table | None = None, timezone: str = "UTC"
) -> str:
    """The CHP paper's analyses of a fitted model. `comparison` is what `chp.models.comparison.compare` gave."""
    items = model.items
    time = model.events["time"]
    titles = pc.coalesce(items["title"], items["key"]).to_pylist()
    short = short_names(titles)
    scores = [] if comparison is None else comparison.to_pylist()
    return TEMPLATES.get_template("items.html").render(
        title=title,
        kind=model.name,
        names={key: short[title] for key, title in zip(items["key"].to_pylist(), titles, strict=True)},
        events=len(time),
        span=[datetime.fromtimestamp(time[row].as_py(), time_zone(timezone)) for row in (0, -1)],
        horizon=horizon,
        colour=colour,
        forecast=top(model.forecast(horizon), "forecast").to_pylist(),
        scores=scores,
        best={measure: best(row[measure] for row in scores) for measure, best in MEASURES.items() if scores},
        fit=model.goodness_of_fit(),
        plots={name: as_url(draw()) for name, draw in model.plots().items()},
        has_own=model.settings.self_excitation,
        doubt=doubt_about_groups(model, comparison),
        groups=_groups(model, items) if isinstance(model, CHP) and len(model.groups) else None,
        influence=_influence(model, items) if model.has_excitation else None,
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
        terms=terms[:_TERMS].to_pylist(),
        sureness=as_url(analyses.histogram(queries["probability"].to_numpy(), "φ of the likeliest topic", "queries")),
        scatter=has_users and as_url(analyses.forecasts_against_counts(terms)),
    )


def _groups(model: CHP, items: pa.Table) -> dict[str, Any]:
    process = model.process
    triggered = process.weight / process.decay * (items["count"].to_numpy() @ process.membership)  # (items, groups)
    items = items.append_column("source", pa.array(triggered.argmax(1)))
    items = items.append_column("from_source", pa.array(triggered.max(1)))
    return {
        "rows": [row | {"members": row["members"][:_MEMBERS]} for row in model.groups.to_pylist()],
        "sensitive": top(items, "TSS", _FEW_ROWS).to_pylist(),
    }


def _influence(model: BatchModel, items: pa.Table) -> dict[str, Any]:
    links = model.influence_network(sources=NODES)
    return {
        "share": pc.sum(items["influence"]).as_py() / pc.sum(items["count"]).as_py(),
        "items": top(items, "influence").to_pylist(),
        "links": links.filter(pc.not_equal(links["source"], links["target"]))[:_FEW_ROWS].to_pylist(),
    }
