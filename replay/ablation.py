"""What each part of the forecast adds: its deviance over the tuned counter's, with one part switched off at a time."""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.backtest.comparison import compare
from streamhawkes.backtest.rolling import choose_origins, roll
from streamhawkes.chp.selection.window import WindowFit, learn_window
from streamhawkes.engine.engine import Engine
from streamhawkes.events import Events, Fields
from streamhawkes.forecast import guesses
from streamhawkes_connectors.files import Log


def _without_guesses(columns: slice) -> AbstractContextManager[Any]:
    """A weight whose prior is next to nothing stays there."""
    prior = guesses.PRIOR.copy()
    prior[columns] = 1e-12
    return patch("streamhawkes.forecast.blend.PRIOR", prior)


def _ungrouped(
    time: Floats, item: Ints, decay: Floats, hint: Ints, rng: np.random.Generator, groups: bool
) -> WindowFit:
    return learn_window(time, item, decay, hint, rng, groups=False)


def _one_stage(*arguments: Any, real: Callable[..., Any] = guesses._guess) -> tuple[Any, Any]:
    counts, stage = real(*arguments)
    return counts, np.zeros_like(stage)


SWITCHES: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "nothing": nullcontext,
    "learned weights": lambda: patch("streamhawkes.forecast.blend._maximise", lambda *_: None),
    "life stages": lambda: patch.object(guesses, "_guess", _one_stage),
    "the clock and rhythms": lambda: patch("streamhawkes.tracking.seasonality.FEWEST_EVENTS", 10**15),
    "keys' own rhythms": lambda: patch("streamhawkes.tracking.seasonality.OWN_TRUST", 1.0),
    "the Hawkes mean": lambda: _without_guesses(slice(guesses.HAWKES, guesses.LIFETIME)),
    "groups": lambda: patch("streamhawkes.tracking.refresh.model.learn_window", _ungrouped),
    "swells": lambda: _without_guesses(slice(guesses.SWELL, guesses.SURGE)),
    "surges": lambda: _without_guesses(slice(guesses.SURGE, guesses.FADING)),
    "damped shocks": lambda: patch("streamhawkes.forecast.blend.SHOCK", 1e15),
}


def ratios(events: Events, horizon: float, origins: int) -> list[float]:
    """One for each switch."""
    whole = compare(Engine(horizon), events, origins).kinds["items"].methods[0]
    result = [whole.deviance]
    for switch in list(SWITCHES.values())[1:]:
        with switch():
            record = roll(Engine(horizon), events, choose_origins(events.time, horizon, origins), lambda *_: None)
        result.append(sum(score.deviance for score in record["items"].scores))
    return [deviance / whole.deviance * (whole.ratio or np.nan) for deviance in result]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", metavar="LOG:HORIZON")
    parser.add_argument("--origins", type=int, default=300)
    options, columns = parser.parse_args(), {}
    for path, horizon in (case.rsplit(":", 1) for case in options.cases):
        with Log([path], Fields()) as log:
            events = Events.concat(list(log.batches()))
        name = f"{Path(path).name.split('.')[0]} {horizon}"
        columns[name] = ratios(events, Engine(horizon).horizon_seconds, options.origins)
    columns["geometric mean"] = np.exp(np.log(list(columns.values())).mean(0)).tolist()
    print("| switched off |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for row, switch in enumerate(SWITCHES):
        print(f"| {switch} |", " | ".join(f"{column[row]:.3f}" for column in columns.values()), "|")


if __name__ == "__main__":
    main()
