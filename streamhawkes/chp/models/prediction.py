"""What may follow the fitted events (section 4.2 of the CHP paper)."""

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.chp.models.components import Components
from streamhawkes.chp.models.history import History
from streamhawkes.hawkes import thinning
from streamhawkes.hawkes.mean import mean_counts

MAX_EVENTS = 10_000_000  # simulated for one answer
_FEWEST_PATHS = 20  # that give a 90% interval


def simulate(
    components: Components, history: History, duration: float, rng: np.random.Generator, max_events: int
) -> pa.Table:
    """The first `max_events` of one path."""
    times = []
    items = []
    events = 0
    for component in components.over(history):
        time, item = thinning.simulate(component.process, component.excitation(history.span), duration, rng, max_events)
        times.append(time)
        items.append(item + component.first)
        if (events := events + len(time)) > max_events:
            time, item = _earliest(times, items, max_events)
            times = [time]
            items = [item]
            events = max_events
            duration = time[-1]
    time, item = _earliest(times, items, max_events)
    return events_table(history, history.span + time, item)


def forecast(
    components: Components, history: History, duration: float, paths: int, rng: np.random.Generator
) -> pa.Table:
    """The interval is null where too few paths end within the budget of events, as in an explosive process."""
    means = []
    intervals = []
    for component in components.over(history):
        process = component.process
        excitation = component.excitation(history.span)
        budget = MAX_EVENTS * len(component.time) // len(history.time) + 10 * paths
        counts = thinning.path_counts(process, excitation, duration, paths, rng, budget)
        means.append(mean_counts(process, excitation, duration))
        if len(counts) >= min(_FEWEST_PATHS, paths):
            intervals.append(np.quantile(counts, [0.05, 0.95], axis=0, method="inverted_cdf").astype(float))
        else:
            intervals.append(np.full((2, len(process.baseline)), np.nan))
    low, high = (pa.array(bound, from_pandas=True) for bound in np.concatenate(intervals, 1))
    return pa.table(
        {"key": history.keys, "forecast": np.concatenate(means), "forecast_low": low, "forecast_high": high}
    )


def events_table(history: History, time: Floats, item: Ints) -> pa.Table:
    """Events on the history's clock, in the form that `fit` and `score` take."""
    return pa.table({"time": history.start + time, "item": history.keys.take(item)})


def _earliest(times: list[Floats], items: list[Ints], events: int) -> tuple[Floats, Ints]:
    time = np.concatenate(times)
    order = np.argsort(time, kind="stable")[:events]
    return time[order], np.concatenate(items)[order]
