"""The online topic model."""

from typing import Any


def to_3(model: dict[str, Any]) -> None:
    """Nothing has changed."""
