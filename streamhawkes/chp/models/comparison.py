"""Models side by side, on events that they were not fitted to."""

from collections.abc import Iterable

import pyarrow as pa

from streamhawkes.chp.models.history import Moment
from streamhawkes.chp.models.model import BatchModel
from streamhawkes.events import Events

MEASURES = {"PL": max, "LI": max, "AR": min}  # and which value is the best


def compare(models: Iterable[BatchModel], events: Events | pa.Table, first: int, start: Moment = None) -> pa.Table:
    """Fit each model to the sorted events before row `first`, and score it on the rest: model, PL, LI and AR."""
    rows = [{"model": model.name} | model.fit(events[:first], start).score(events[first:]) for model in models]
    return pa.Table.from_pylist(rows)


def doubt_about_groups(model: BatchModel, comparison: pa.Table | None) -> str:
    """A warning if a model without groups predicts better than this one, and otherwise an empty string."""
    if comparison is None or not len(model.groups):
        return ""
    likelihood = dict(zip(comparison["model"].to_pylist(), comparison["PL"].to_pylist(), strict=True))
    for simpler, meaning in (("Poisson", "constant rates"), ("HP", "items that excite only themselves")):
        if likelihood.keys() >= {simpler, model.name} and likelihood[simpler] > likelihood[model.name]:
            return f"Do not rely on these groups: {meaning} ({simpler}) predict the end of the log better."
    return ""
