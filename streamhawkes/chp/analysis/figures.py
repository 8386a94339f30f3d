"""A fitted model's analyses as plots, by name. The report and `plot` both draw them from here."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes

from streamhawkes.errors import InputError
from streamhawkes.plots import analyses

if TYPE_CHECKING:
    from streamhawkes.chp.models.cooperative import CHP
    from streamhawkes.chp.models.model import BatchModel

NODES = 20  # of the network: the most influential items
_CURVES = 12  # the busiest groups'


def draw(model: "BatchModel", name: str) -> Axes:
    if name not in (possible := plots_of(model)):
        raise InputError(f"this {type(model).__name__} has no plot {name!r}; choose among {', '.join(possible)}")
    return possible[name](model)


def plots_of(model: "BatchModel") -> dict[str, Callable[[Any], Axes]]:
    """The plots that the model has something to show in."""
    plots: dict[str, Callable[[Any], Axes]] = {}
    if len(model.groups):
        plots |= {
            "group_influence": lambda model: analyses.group_influence(model.group_influence),
            "decay_curves": _decay_curves,
            "group_certainty": _group_certainty,
            "sensitivity": lambda model: analyses.spread_against_sensitivity(model.items),
        }
    if model.has_excitation:
        plots |= {"network": _network, "parents": _parents}
    plots["goodness_of_fit"] = lambda model: analyses.rescaled_gaps(model.goodness_of_fit().gaps)
    if len(model.trace):
        plots["trace"] = lambda model: analyses.trace(model.trace, "log_likelihood", "log-likelihood")
        if len(model.groups):
            plots["group_trace"] = lambda model: analyses.trace(model.trace, "groups", "groups")
    return plots


def top(table: pa.Table, column: str, rows: int = NODES) -> pa.Table:
    return table.sort_by([(column, "descending")])[:rows]


def _decay_curves(model: "CHP") -> Axes:
    return analyses.decay_curves(model.decay_curves, sorted(top(model.groups, "count", _CURVES)["key"].to_pylist()))


def _group_certainty(model: "CHP") -> Axes:
    probability = model.group_certainty()["probability"].to_numpy()
    return analyses.histogram(probability, "probability that an item is in its listed group", "items")


def _network(model: "BatchModel") -> Axes:
    return analyses.network(top(model.items, "influence"), model.influence_network(sources=NODES))


def _parents(model: "BatchModel") -> Axes:
    parents = model.parents(0.05)
    parents = parents.filter(pc.is_valid(parents["parent"]))
    likeliest = np.zeros(len(model.events))
    np.maximum.at(likeliest, parents["event"].to_numpy(), parents["probability"].to_numpy())
    return analyses.histogram(likeliest, "ξ of the likeliest earlier event", "events")
