"""What each rule and constant of a model earns: the scores with it switched off, less those with it on.

    python -m replay.constants topics|stories --tune LOG... --held-out LOG... [--chatter LOG]
    python -m replay.constants topics --tune LOG... --held-out LOG... --set topics.online.update.NOVELTY=3

A log is JSON Lines, with `time` in epoch seconds, `text` and, if its stories are known, `label`. Choose by the tuning
logs alone, and delete what costs nothing there. The held-out logs show whether the choice holds.
"""

import argparse
from ast import literal_eval
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow.json import read_json

from replay import story_scores, topic_scores
from replay.trials import Scores, Trial, compare, make_variable


class Model(NamedTuple):
    trials: Sequence[Trial]
    log_scores: Callable[[pa.Table, list[str]], Scores]  # of a log, and of texts to bury it in
    simulated_scores: Callable[[int], Scores]  # of a seed


MODELS = {
    "topics": Model(topic_scores.TRIALS, topic_scores.log_scores, topic_scores.simulated_scores),
    "stories": Model(story_scores.TRIALS, story_scores.log_scores, story_scores.simulated_scores),
}


def scores_of(model: Model, paths: list[Path], chatter: list[str], seed: int) -> Scores:
    sources = {path.name.split(".")[0]: model.log_scores(read_json(path), chatter) for path in paths}
    sources[f"seed {seed}"] = model.simulated_scores(seed)
    return {f"{source}, {name}": score for source, scores in sources.items() for name, score in scores.items()}


def trial_of(assignment: str) -> Trial:
    name, _, value = assignment.partition("=")
    return Trial(assignment.removeprefix(name.rpartition(".")[0] + "."), {f"streamhawkes.{name}": literal_eval(value)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--tune", type=Path, nargs="+", required=True, metavar="LOG")
    parser.add_argument("--held-out", type=Path, nargs="+", required=True, metavar="LOG")
    parser.add_argument("--chatter", type=Path, metavar="LOG", help="texts in which each labelled log is also buried")
    parser.add_argument("--set", type=trial_of, nargs="+", metavar="NAME=VALUE", help="try these instead")
    arguments = parser.parse_args()
    model = MODELS[arguments.model]
    trials = arguments.set or model.trials
    make_variable([name for trial in trials for name in trial.changes])
    chatter = read_json(arguments.chatter)["text"].drop_null().to_pylist() if arguments.chatter else []
    compare(trials, scores_of(model, arguments.tune, chatter, 0), scores_of(model, arguments.held_out, chatter, 1))


if __name__ == "__main__":
    main()
