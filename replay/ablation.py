"""What each part of the forecaster adds: its losses with one part switched off, over those with none."""

import argparse
from collections.abc import Callable

import numpy as np

from replay.forecast_cases import LOSSES, Case, losses, print_row, read_cases
from streamhawkes._numba.compiling import Floats
from streamhawkes.forecast.blend import Blend, BlendExamples
from streamhawkes.forecast.features import COLUMNS, PRIOR, BlendFeatures
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.forecast.learner import Learner
from streamhawkes.forecast.network import Network


class FixedBlend(Blend):
    def learn(self, examples: BlendExamples, labels: Floats) -> None:
        """It keeps its prior."""


class OneStageBlend(Blend):
    def forecast(self, features: BlendFeatures) -> Floats:
        return super().forecast(features._replace(stage=0 * features.stage))

    def learn(self, examples: BlendExamples, labels: Floats) -> None:
        super().learn(examples._replace(stage=0 * examples.stage), labels)


def without_features(name: str) -> Callable[[Case], Forecaster]:
    """A weight whose prior is next to nothing stays there."""
    prior = PRIOR.copy()
    prior[:, COLUMNS[name]] = 1e-12
    return lambda case: case.forecaster(Learner(Blend(prior)))


def without_part(name: str) -> Callable[[Case], Forecaster]:
    def make(case: Case) -> Forecaster:
        forecaster = case.forecaster(Learner())
        forecaster.tracker.parts.remove(getattr(forecaster.tracker, name))
        return forecaster

    return make


SWITCHES: dict[str, Callable[[Case], Forecaster]] = {
    "the blend's learning": lambda case: case.forecaster(Learner(FixedBlend())),
    "the network's learning": lambda case: case.forecaster(Learner(network=Network(learning_rate=0.0))),
    "stages": lambda case: case.forecaster(Learner(OneStageBlend())),
    "seasonality": without_part("seasonality"),
    "the Hawkes refresh": without_part("hawkes"),
    **{f"{name} features": without_features(name) for name in COLUMNS if name != "decayed"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", metavar="LOG:HORIZON[,HORIZON...]")
    cases = [case for argument in parser.parse_args().logs for case in read_cases(argument)]
    whole = np.array([losses(case, case.forecaster(Learner())) for case in cases])
    print_row("switched off", [*LOSSES, "deviance, at worst"])
    for name, make in SWITCHES.items():
        ratios = np.array([losses(case, make(case)) for case in cases]) / whole
        print_row(name, [*np.exp(np.log(ratios).mean(0)), ratios[:, 0].max()])


if __name__ == "__main__":
    main()
