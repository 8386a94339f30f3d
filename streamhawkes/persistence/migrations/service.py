"""A service's checkpoint, and its file of alerts."""

from typing import Any


def to_3(tree: dict[str, Any]) -> None:
    """Nothing has changed."""
