"""A comparison in words and cells, for the terminal and the report alike."""

from streamhawkes.backtest.comparison import Comparison

COLUMNS = ("method", "deviance", "vs counter", "top ten", "τ-b", "in 90% range")
LEGEND = {
    "deviance": "the Poisson error over all keys; lower is better",
    "vs counter": "that error over the error of a decayed counter whose settings were picked afterwards",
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


def verdict(comparison: Comparison) -> str:
    """The engine against the best of the rest."""
    engine, *baselines = comparison.methods
    best = min(baselines, key=lambda method: method.deviance)
    scope = f"On {comparison.events:,} events of {comparison.keys:,} key{'s' * (comparison.keys != 1)}"
    if best.deviance < 1:
        return f"{scope}, a baseline ({best.name}) makes next to no error."
    change = engine.deviance / best.deviance - 1
    side = "lower" if change < 0 else "higher"
    return f"{scope}, the engine's error is {abs(change):,.1%} {side} than that of the best baseline ({best.name})."


def _cell(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)
