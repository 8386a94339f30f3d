"""A tracker's counters, and its Hawkes model, which format 2 kept among them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_COUNTERS = {
    "decayed": "decayed",
    "distinct": "voices",
    "last": "last",
    "born": "born",
    "count": "count",
    "tick": "tick",
    "profile": "regular",
    "recent": "recent",
    "recent_distinct": "recent_voices",
    "history": "history",
    "since": "since",
}
_PARAMETERS = {"member": "member", "own": "own", "background": "background", "dispersion": "clumping"}


def to_3(tracker: dict[str, Any], start: float, timezone: str) -> None:
    rows = tracker["keys"].pop("rows")
    tracker["keys"]["columns"] = {
        "counters": _select_fields(rows, **_COUNTERS),
        "hawkes": _select_fields(rows, **_PARAMETERS),
    }
    tracker["total"] = _select_fields(tracker["total"], **_COUNTERS)
    seen = tracker.pop("heard")
    tracker["seen_users"] = [len(seen), np.flatnonzero(seen), seen[seen != 0]]
    _rename(tracker, rhythm="seasonality")
    tracker["origin"] = {"earliest": start + np.arange(16) * 1e-3}  # a full list, so that the start stays
    tracker["seasonality"] |= {"zone": timezone, "profiles_due": 0}
    del tracker["seasonality"]["first_day"]
    _rename(tracker["seasonality"]["hours"], voices="distinct", rhythm="seasonal")

    hawkes = tracker["hawkes"] = {name: tracker.pop(name) for name in ("model", "groups", "refresher")}
    hawkes["blank"] = _select_fields(tracker.pop("blank"), **_PARAMETERS)
    tracker["events"] = hawkes["refresher"]["window"]["written"]
    del tracker["members"]
    for holder in filter(None, (hawkes["model"], hawkes["refresher"]["flight"])):
        _rename(holder, roster="assignment")


def _rename(tree: dict[str, Any], **new_names: str) -> None:
    for old, new in new_names.items():
        tree[new] = tree.pop(old)


def _select_fields(records: NDArray[Any], **old_names: str) -> NDArray[Any]:
    """Aligned records with these fields, in this order, each copied from the field that it names."""
    dtype = np.dtype([(new, records.dtype[old]) for new, old in old_names.items()], align=True)
    selected = np.zeros(len(records), dtype)
    for new, old in old_names.items():
        selected[new] = records[old]
    return selected
