"""Section 5.2 of the CHP paper: CHP against HP and MHP, on events drawn from a CHP of 100 items in 10 groups.

The paper does not give its parameters. Here items fall into groups at random, half-lives run from 10 to 100 seconds,
each event begets 0.7 more among a few items that its group favours, and a cascade starts every 100 seconds.
"""

import argparse
import math

import numpy as np
import pyarrow as pa

from replay.chp_protocol import HELD_OUT, SIZES, add_options, run_sizes
from streamhawkes.hawkes.process import Excitation, Process
from streamhawkes.hawkes.thinning import simulate

ITEMS = 100
GROUPS = 10


def draw_events(rng: np.random.Generator) -> pa.Table:
    """Enough events for the largest size, from a process that is itself drawn at random."""
    decay = math.log(2) / np.geomspace(10, 100, GROUPS)
    weight = 0.7 * rng.dirichlet(np.full(ITEMS, 0.1), GROUPS).T * decay
    baseline = 0.01 * rng.dirichlet(np.full(ITEMS, 2.0))
    membership = np.eye(GROUPS)[rng.integers(0, GROUPS, ITEMS)]
    process = Process(baseline, weight, decay, membership, np.zeros(ITEMS), np.zeros(0), np.zeros(0))
    at_rest = Excitation(np.zeros(GROUPS), np.zeros((ITEMS, 0)))
    time, item = simulate(process, at_rest, math.inf, rng, SIZES[-1] + HELD_OUT)
    return pa.table({"time": time, "item": item})


def main() -> None:
    options = add_options(argparse.ArgumentParser(description=__doc__)).parse_args()
    run_sizes("synthetic", [draw_events(np.random.default_rng(trial)) for trial in range(options.trials)], options)


if __name__ == "__main__":
    main()
