"""What the CHP paper's two experiments share: fit 1,000 to 4,000 events, and score the next 1,000."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from streamhawkes.chp.models.baselines import HP, MHP
from streamhawkes.chp.models.comparison import MEASURES, compare
from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.chp.models.model import BatchModel

SIZES = 1000, 2000, 3000, 4000
HELD_OUT = 1000
MODELS: dict[str, Callable[..., BatchModel]] = {
    "CHP": CHP,
    "HP": HP,
    "MHP": MHP,
    "CHP+self": partial(CHP, self_excitation=True),  # not in the paper
}


def add_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--sweeps", type=int, help="the paper ran 1000, of which a fifth were burn-in")
    parser.add_argument("--cold", action="store_true", help="start at random, as the paper does")
    parser.add_argument("--self-excitation", action="store_true", help="add CHP with self-excitation")
    return parser


def run_sizes(title: str, trials: list[pa.Table], options: argparse.Namespace) -> None:
    """Print a Markdown table of each measure's mean over the trials, with the best model in bold."""
    print(f"\n{title}: {len(trials[0]):,} events of {len(trials[0]['item'].unique()):,} items\n")
    sizes = [size for size in SIZES if size + HELD_OUT <= len(trials[0])]
    if not sizes:
        print(f"Too few: the smallest size takes {SIZES[0] + HELD_OUT:,} events.")
        return
    names = list(MODELS)[: None if options.self_excitation else -1]
    print(f"| events | {' | '.join(f'{measure} {name}' for measure in MEASURES for name in names)} |")
    print("|---" * (1 + len(MEASURES) * len(names)) + "|")
    for size in sizes:
        scores = []
        for seed, events in enumerate(trials):
            models = (MODELS[name](seed, sweeps=options.sweeps, warm_start=not options.cold) for name in names)
            scores.append(compare(models, events[: size + HELD_OUT], size))
        cells = []
        for measure, best in MEASURES.items():
            means = np.mean([score[measure] for score in scores], 0).tolist()
            cells += [f"**{mean:.1f}**" if mean == best(means) else f"{mean:.1f}" for mean in means]
        print(f"| {size} | {' | '.join(cells)} |", flush=True)
