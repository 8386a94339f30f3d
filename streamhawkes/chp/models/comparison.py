"""Models side by side, on events that they were not fitted to."""

from collections.abc import Iterable

import pyarrow as pa

from streamhawkes.chp.models.model import BatchModel
from streamhawkes.events import Events

MEASURES = {"PL": max, "LI": max, "AR": min}  # and which value is the best


def compare(models: Iterable[BatchModel], events: Events | pa.Table, first: int) -> pa.Table:
    """Fit each model to the sorted events before row `first`, and score it on the rest: model, PL, LI and AR."""
    rows = [{"model": type(model).__name__} | model.fit(events[:first]).score(events[first:]) for model in models]
    return pa.Table.from_pylist(rows)
