"""The batch models `CHP`, `HP`, `MHP` and `Poisson`."""

from typing import Any


def to_3(tree: dict[str, Any]) -> None:
    """Nothing has changed."""
