"""A position for each topic, though a checkpoint names its bookmarks by the list of topics that was read."""

from collections.abc import Sequence
from typing import Any

from streamhawkes_connectors.kafka.cursor import OLDEST

Bookmarks = dict[str, dict[str, Any]]

_PREFIX = "kafka:"


def bookmark_name(topics: Sequence[str]) -> str:
    return _PREFIX + ",".join(topics)


def carried_over(bookmarks: Bookmarks, topics: Sequence[str]) -> Bookmarks:
    """The bookmarks, with all that know one of `topics` joined into the bookmark of that list.

    It keeps the positions of their other topics too, for when those are listed again.
    """
    others: Bookmarks = {}
    joined: dict[str, Any] = {}
    positions: list[tuple[str, list[Any]]] = []
    for name, bookmark in bookmarks.items():
        known = _positions(name, bookmark)
        if any(f"{topic}/0" in known for topic in topics):
            joined = bookmark | joined  # the oldest has the lowest `after`
            positions += known.items()
        else:
            others[name] = bookmark
    if not joined:
        return others
    furthest = dict(sorted(positions, key=lambda pair: pair[1][0]))
    return others | {bookmark_name(topics): joined | {"position": furthest}}


def _positions(name: str, bookmark: dict[str, Any]) -> dict[str, list[Any]]:
    """By partition. A topic that was listed and did not exist is read from its beginning."""
    if not name.startswith(_PREFIX) or bookmark["position"] is None:
        return {}
    absent = {f"{topic}/0": [OLDEST] for topic in name.removeprefix(_PREFIX).split(",")}
    return absent | dict(bookmark["position"])
