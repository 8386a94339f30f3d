"""Up to format 3, a search query was listed whoever had typed it."""

from typing import Any

import numpy as np

Tree = dict[str, Any]

_NEVER = 2**62
_USERS = 3


def query_users(engine: Tree, pipeline: Tree) -> Tree:
    """Only a decayed count of each key's users was kept. Keys that have had more than two by it stay listed."""
    texts_are_queries = bool(engine["alerts"]) and engine["alerts"]["texts"]["private"]
    kinds = ["items"] * (engine["fold"] == "queries") + ["terms"] * texts_are_queries
    sources = engine["shards"] if pipeline is engine.get("topic_worker") else [pipeline]
    tables, has_users = {}, False
    for kind in kinds:
        wholes = (own["kinds"] for source in sources for segment, own in source["trends"] if segment is None)
        if trackers := [whole[kind]["tracker"] for whole in wholes if kind in whole]:
            has_users |= any(each["seen_users"][0] for each in trackers)
            keys = [each["keys"] for each in trackers]
            hashes = np.concatenate([each["hashes"][each["columns"]["counters"]["distinct"] > 2] for each in keys])
            columns = {"users": np.ones((len(hashes), _USERS), np.uint32), "events": np.zeros((len(hashes), 2), int)}
            tables[kind] = {"hashes": hashes, "columns": columns}
    return {"first_user": 0 if has_users else _NEVER, "tables": tables}
