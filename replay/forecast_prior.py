"""Fit the network's prior, streamhawkes/forecast/prior.json, to logs and simulations. See docs/results.md."""

import argparse
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from replay.forecast_cases import LOSSES, Case, losses, print_row, read_cases
from replay.forecast_simulations import simulated_cases
from streamhawkes._numba.compiling import Float32s, Floats
from streamhawkes.forecast.inputs import AGE, INPUTS, RATIOS, SIZES
from streamhawkes.forecast.learner import Learner
from streamhawkes.forecast.network import HIDDEN, PRIOR_FILE, Network, gradient
from streamhawkes.forecast.outputs import OUTPUTS

SIMULATIONS = 300
SIMULATED_SHARE = 0.15  # of the examples that the fit draws
EMPHASIS = 20, 100  # on simulated keys that surge, and that accelerate. They are rare, and they are where people look
PIECE, PIECES = 150_000, 2  # rows, and how many such pieces of a log are used. Each is a stream of its own
STEPS, BATCH = 16_000, 256
LEARNING_RATE = 0.006
WEIGHT_DECAY = 0.05


class CaseExamples(NamedTuple):
    name: str
    columns: list[Float32s]  # `NetworkInputs`
    labels: Floats


def collect(case: Case) -> Iterator[CaseExamples]:
    """The examples that a forecaster would learn from. They do not depend on its network."""
    starts = np.linspace(0, max(len(case.rows) - PIECE, 0), PIECES if len(case.rows) > 2 * PIECE else 1)
    for start in starts.astype(int):
        piece = case._replace(rows=case.rows[start : start + PIECE])
        forecaster = piece.forecaster(Learner(network=Network(np.zeros((INPUTS + OUTPUTS, HIDDEN), np.float32), 0.0)))
        forecaster.tracker.learn(piece.rows)
        assert forecaster.trainer
        ring = forecaster.trainer.for_network
        columns, labels = ring.between(0, ring.added)
        yield CaseExamples(case.name, columns[:3], labels)


def fit(examples: Sequence[CaseExamples], seed: int = 0) -> Float32s:
    """Adam, with a learning rate that falls to nothing. Each log weighs the same, whatever its size."""
    rng = np.random.default_rng(seed)
    columns = [np.concatenate(parts) for parts in zip(*(each.columns for each in examples), strict=True)]
    labels = np.concatenate([each.labels for each in examples])
    names, source = np.unique([each.name for each in examples], return_inverse=True)
    source = source.repeat([len(each.labels) for each in examples])
    shares = np.where(names == "simulated", SIMULATED_SHARE, (1 - SIMULATED_SHARE) / (len(names) - 1))
    chances = (shares / np.bincount(source))[source]
    chances *= np.where(names[source] == "simulated", _emphasis(columns[0]), 1)
    batches = rng.choice(len(labels), (STEPS, BATCH), p=chances / chances.sum())

    scales = np.r_[np.full(INPUTS, INPUTS**-0.5), np.full(OUTPUTS, 0.1 * HIDDEN**-0.5)]
    weights: Float32s = (rng.normal(size=(len(scales), HIDDEN)) * scales[:, None]).astype(np.float32)
    momentum, square = np.zeros((2, *weights.shape), np.float32)
    for step, batch in enumerate(batches):
        slope = gradient(weights, columns[0], columns[1], columns[2], labels, batch)
        momentum += 0.1 * (slope - momentum)
        square += max(0.01, 1 / (step + 1)) * (slope**2 - square)
        rate = LEARNING_RATE * min(1, (step + 1) / 30, 1.5 * (1 - step / STEPS))
        weights -= rate * (momentum / (np.sqrt(square) + 1e-7) + WEIGHT_DECAY * weights)
    return weights


def _emphasis(inputs: Float32s) -> Floats:
    """More weight for keys that surge, with several events lately at well over their past rate, or that accelerate."""
    ratios = inputs[:, RATIOS:]
    surges = (ratios[:, 2] - ratios[:, 6] > 2) & (inputs[:, SIZES + 1] > 0.55)
    accelerates = surges & (ratios[:, 2] - ratios[:, 3] > 0.3) & (inputs[:, AGE] > 0)
    return np.where(accelerates, EMPHASIS[1], np.where(surges, EMPHASIS[0], 1.0))


def as_json(weights: Float32s) -> str:
    rows = (",".join(f"{weight:z.3f}" for weight in row) for row in weights)
    return "[\n" + ",\n".join(f"[{row}]" for row in rows) + "\n]\n"


def hold_out(cases: Sequence[Case], examples: Sequence[CaseExamples]) -> None:
    """Print each log's pinball losses from a prior that has not seen it, over those from the prior in use."""
    print_row("left out", LOSSES[1:])
    ratios = []
    for name in dict.fromkeys(case.name for case in cases):
        case = next(case for case in cases if case.name == name)
        prior = fit([each for each in examples if each.name != name])
        unseen, seen = (losses(case, case.forecaster(Learner(network=Network(each)))) for each in (prior, None))
        ratios.append(unseen[1:] / seen[1:])
        print_row(name, ratios[-1])
    print_row("geometric mean", np.exp(np.log(ratios).mean(0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", metavar="LOG:HORIZON[,HORIZON...]")
    parser.add_argument("--hold-out", action="store_true", help="write nothing, and judge priors on logs left out")
    options = parser.parse_args()
    cases = [case for argument in options.logs for case in read_cases(argument)]
    examples = [each for case in (*cases, *simulated_cases(SIMULATIONS)) for each in collect(case)]
    if options.hold_out:
        hold_out(cases, examples)
    else:
        PRIOR_FILE.write_text(as_json(fit(examples)))


if __name__ == "__main__":
    main()
