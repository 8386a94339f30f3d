"""Models side by side, on events that they were not fitted to."""

import math
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.chp.models.history import Moment
from streamhawkes.chp.models.model import BatchModel
from streamhawkes.events import Events

MEASURES = {"PL": max, "LI": max, "AR": min}  # and which value is the best


def compare(models: Iterable[BatchModel], events: Events | pa.Table, first: int, start: Moment = None) -> pa.Table:
    """Fit each model to the sorted events before row `first`, and score it on the rest: model, PL, LI and AR."""
    rows = [{"model": model.name} | model.fit(events[:first], start).score(events[first:]) for model in models]
    return pa.Table.from_pylist(rows)


def doubt_about_groups(model: BatchModel, comparison: pa.Table | None) -> str:
    """A warning if a model without groups predicts better or the groups cannot be told apart, or an empty string."""
    if not isinstance(model, CHP) or not len(model.groups):
        return ""
    likelihood = {} if comparison is None else {row["model"]: row["PL"] for row in comparison.to_pylist()}
    for simpler, meaning in (("Poisson", "constant rates"), ("HP", "items that excite only themselves")):
        if likelihood.get(simpler, -math.inf) > likelihood.get(model.name, math.inf):
            return f"Do not rely on these groups: {meaning} ({simpler}) predict the end of the log better."
    by_group = model.group_certainty().group_by("group").aggregate([("probability", "mean")])
    if pc.mean(by_group["probability_mean"]).as_py() < 0.5:
        return "Do not rely on these groups: they are so alike that a typical member more likely belongs to another."
    return ""
