"""The one place where a tree that an earlier release saved becomes a tree of the present format.

Each module changes one part's tree in place. None imports a model, so a change to a model cannot change what an old
file means. Format 1 is format 2 without the topic model's `round`.
"""

from collections.abc import Iterator
from typing import Any

from streamhawkes.persistence.migrations import tracker

Tree = dict[str, Any]


def upgrade(tree: Tree, version: int) -> Tree:
    """`tree` is a whole file's: an engine or a checkpoint, a service's alerts, or a batch model."""
    if version < 3 and "engine" in tree:
        _engine_to_3(tree["engine"])
    return tree


def _engine_to_3(engine: Tree) -> None:
    for trends in _all_trends(engine):
        for forecaster in trends["kinds"].values():
            tracker.to_3(forecaster["tracker"])
            for lesson in forecaster["lessons"]:
                lesson["dispersion"] = lesson.pop("clumping")


def _all_trends(engine: Tree) -> Iterator[Tree]:
    """Those of the whole stream and of each segment, in one process or in each worker of a cluster."""
    if "shards" in engine:
        for worker in (*engine["shards"], engine["topics"]):
            yield from (trends for _, trends in worker["lists"])
    else:
        yield engine["trends"]
        yield from (trends for _, _, trends in engine["segments"]["each"])
