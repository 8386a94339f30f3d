"""A fitted `LDAHawkes` as plots, by name."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from streamhawkes.errors import InputError
from streamhawkes.plots import analyses
from streamhawkes.plots.axes import figure_of

if TYPE_CHECKING:
    from streamhawkes.topics.batch.model import LDAHawkes


def figure(model: "LDAHawkes", name: str) -> Figure:
    if name == "topic_certainty":
        probability = model.queries["probability"].to_numpy()
        return figure_of(analyses.histogram(probability, "φ of the likeliest topic", "queries"))
    if name != "forecasts":
        raise InputError(f"an LDAHawkes has no plot {name!r}; choose topic_certainty or forecasts")
    terms = model.terms
    if terms["paper_forecast"].null_count:
        raise InputError("there are no forecasts to plot, since no user has two queries")
    return figure_of(analyses.forecasts_against_counts(terms))
