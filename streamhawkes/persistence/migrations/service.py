"""A service's `alerts.zip`. Up to format 2 the service found rises itself, and an alert was one key."""

import json
from datetime import UTC, datetime
from typing import Any

Tree = dict[str, Any]

_NEW_FIELDS: Tree = {"segment": None, "peak": None, "events": None, "members": [], "examples": [], "forecast": []}


def to_3(tree: Tree) -> None:
    """A checkpoint's own part, its `sources`, has not changed."""
    if "rises" not in tree:
        return
    rises = tree.pop("rises")
    del tree["last"]
    tree["to_adopt"] = [{name: rise[name] for name in ("id", "kind", "key", "started")} for rise in rises]
    tree["open"] = [_message(_rising(rise)) for rise in tree["to_adopt"]]
    tree["unsent"] = [_message(json.loads(message)) for message in tree["unsent"]]
    tree["ended"] = []


def alerts_to_4(tree: Tree) -> None:
    """There was one target, and no record of when the service first caught up."""
    tree |= {"taken": {}, "since": None}
    # One that only the journal's events raised may not be found again, as stories begin with no past.
    tree["to_adopt"] = [
        {name: alert[name] for name in ("id", "kind", "key")}
        | {"started": datetime.fromisoformat(alert["started"]).timestamp()}
        for alert in tree["open"]
    ]


def _rising(rise: Tree) -> Tree:
    started = datetime.fromtimestamp(rise["started"], UTC).isoformat().replace("+00:00", "Z")
    return rise | {"state": "rising", "at": started, "started": started, "row": None}


def _message(old: Tree) -> Tree:
    row = old["row"] or {}
    title = row.get("title") or " ".join(row.get("words", [])[:3]) or old["key"]
    return old | _NEW_FIELDS | {"title": None if title is None else str(title)}
