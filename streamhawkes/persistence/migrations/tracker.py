"""A tracker's counters, and its Hawkes model, which format 2 kept among them."""

from typing import Any

import numpy as np

from streamhawkes.persistence.migrations.trees import rename, select_fields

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
        "counters": select_fields(rows, **_COUNTERS),
        "hawkes": select_fields(rows, **_PARAMETERS),
    }
    tracker["total"] = select_fields(tracker["total"], **_COUNTERS)
    seen = tracker.pop("heard")
    tracker["seen_users"] = [len(seen), np.flatnonzero(seen), seen[seen != 0]]
    rename(tracker, rhythm="seasonality")
    tracker["origin"] = {"earliest": start + np.arange(16) * 1e-3}  # a full list, so that the start stays
    tracker["seasonality"] |= {"zone": timezone, "profiles_due": 0}
    del tracker["seasonality"]["first_day"]
    rename(tracker["seasonality"]["hours"], voices="distinct", rhythm="seasonal")

    hawkes = tracker["hawkes"] = {name: tracker.pop(name) for name in ("model", "groups", "refresher")}
    hawkes["blank"] = select_fields(tracker.pop("blank"), **_PARAMETERS)
    tracker["events"] = hawkes["refresher"]["window"]["written"]
    del tracker["members"]
    for holder in filter(None, (hawkes["model"], hawkes["refresher"]["flight"])):
        rename(holder, roster="assignment")
