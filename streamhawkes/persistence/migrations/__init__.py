"""The one place where a tree that an earlier release saved becomes a tree of the present format.

Each module changes one part's tree in place. None imports a model, so a change to a model cannot change what an old
file means. Format 1 is format 2 without the topic model's `round`.
"""

from typing import Any

from streamhawkes.persistence.migrations import batch_models, engine, service


def upgrade(tree: dict[str, Any], version: int) -> dict[str, Any]:
    """`tree` is a whole file's: an engine, a service's checkpoint or its alerts, or a batch model."""
    if version < 3:
        if "engine" in tree:
            engine.to_3(tree["engine"])
        if tree.keys() & {"sources", "rises"}:
            service.to_3(tree)
        if tree.keys() & {"CHP", "HP", "MHP", "Poisson"}:
            batch_models.to_3(tree)
    return tree
