"""The engine on a Ray cluster. Start at `engine.py`; docs/operations.md says what is exact.

This module and `connection.py` load without Ray, so that a refusal need not wait for it.
"""

from streamhawkes.errors import InputError
from streamhawkes.persistence.checkpoint import Tree


def shards_of(state: Tree) -> int:
    if "shards" not in state:
        raise InputError("this state was learned by one process; leave out --ray to continue, or name a new --state")
    return len(state["shards"])
