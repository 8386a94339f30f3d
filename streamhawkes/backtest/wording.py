"""A comparison in words and cells, for the terminal and the report alike."""

import numpy as np
from scipy.special import stdtrit

from streamhawkes.backtest.comparison import COUNTER, Backtest, Comparison, Method
from streamhawkes.events import format_duration

FEWEST_ORIGINS = 5  # for a verdict
COLUMNS = ("method", "deviance", "vs counter", "top ten", "τ-b", "in 90% range")
BASELINES = {
    COUNTER: "each key's recent rate, with the memory and scale that did best on this very log, picked afterwards",
    "last horizon": "the same count as in the stretch just before",
    "seasonal naive": "the same count as a day, a week or a year earlier, whichever did best",
}
LEGEND = {
    "deviance": "the Poisson error over all keys; lower is better",
    "vs counter": "that error over the tuned counter's; under 1 is better",
    "top ten": "the share of the ten busiest keys that the method had in its own top ten",
    "τ-b": "how well it ordered the hundred busiest keys, from -1 to 1",
    "in 90% range": "how often a sizeable count fell in the method's range; 90% is right",
}


def cells(comparison: Comparison) -> list[list[str]]:
    """A row for each method, under `COLUMNS`."""
    formats = {"deviance": "z,.0f", "ratio": ".3f", "top_ten": ".1%", "tau": "z.3f", "coverage": ".1%"}
    return [
        [method.name, *(_cell(getattr(method, measure), spec) for measure, spec in formats.items())]
        for method in comparison.methods
    ]


def what_was_forecast(result: Backtest) -> str:
    source = "Ogata's paths" if result.model == "hawkes" else "the engine"
    times = len(result.origins)
    return (
        f"Forecasts of the next {format_duration(result.ahead_seconds)}, by {source} at a horizon of "
        f"{format_duration(result.horizon_seconds)}, made at {times:,} time{'s' * (times > 1)}"
    )


def verdict(kind: str, comparison: Comparison) -> str:
    """The engine against the tuned counter, and any other baseline that does clearly better than the engine."""
    engine, *baselines = comparison.methods
    counter = next(method for method in baselines if method.name == COUNTER)
    scope = f"{comparison.events:,} events of {comparison.keys:,} key{'s' * (comparison.keys != 1)}"
    if counter.deviance < 1:
        return f"{kind.capitalize()}: nothing to gain. The tuned counter makes next to no error on {scope}."
    if len(engine.deviances) < FEWEST_ORIGINS:
        return (
            f"{kind.capitalize()}: too few to tell. A verdict takes forecasts at {FEWEST_ORIGINS} times or more, and "
            f"there were {len(engine.deviances)}; give a longer log, a shorter --ahead or more --origins."
        )
    change = engine.deviance / counter.deviance - 1
    if _differ(engine, counter):
        finding = f"{'better' if change < 0 else 'worse'} than the tuned counter"
    else:
        finding = "no clear difference from the tuned counter"
    sentence = (
        f"{kind.capitalize()}: {finding}, with {abs(change):,.1%} {'less' if change < 0 else 'more'} error on {scope}."
    )
    best = min(baselines, key=lambda method: method.deviance)
    if best is not counter and best.deviance < engine.deviance and _differ(engine, best):
        sentence += (
            f" The {best.name} baseline has {1 - best.deviance / engine.deviance:.1%} less error than the engine."
        )
    return sentence


def _differ(one: Method, other: Method) -> bool:
    """By a paired t-test of their deviances at each origin."""
    differences = np.subtract(one.deviances, other.deviances)
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return bool(abs(differences.mean()) > stdtrit(len(differences) - 1, 0.975) * error)


def _cell(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)
