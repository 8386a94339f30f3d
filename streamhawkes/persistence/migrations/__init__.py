"""The one place where a tree that an earlier release saved becomes a tree of the present format.

Each module changes one part's tree in place. None imports a model, so a change to a model cannot change what an old
file means. Format 1 is format 2 without the topic model's `round`.

Each class's `SAVED`, the fields of saved records and the hash function are part of the format. To change one after a
release, raise `checkpoint.VERSION`, add a step here, and store that release's files with tests/persistence/store.py.
"""

from typing import Any

from streamhawkes.persistence.migrations import engine, service


def upgrade(tree: dict[str, Any], version: int) -> dict[str, Any]:
    """`tree` is a file's: an engine, a service's checkpoint or alerts, or a batch model, which needs no change."""
    if version < 3:
        if "engine" in tree:
            engine.to_3(tree["engine"])
        if tree.keys() & {"sources", "rises"}:
            service.to_3(tree)
    if version < 4 and "engine" in tree:
        engine.to_4(tree["engine"])
    if version < 4 and "unsent" in tree:
        service.alerts_to_4(tree)
    return tree
