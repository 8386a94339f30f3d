"""A tracker's Hawkes model and its refresh."""

from typing import Any


def to_3(hawkes: dict[str, Any], tracker: dict[str, Any]) -> None:
    """Nothing has changed."""
