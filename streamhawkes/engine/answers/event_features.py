"""One event's keys, as the numeric features of a river model."""

from collections.abc import Sequence

import numpy as np

from streamhawkes.engine.answers.tables import Row

FIGURES = ("count", "recent", "usual", "forecast", "rising_score")


def features(prefix: str, rows: Sequence[Row | None]) -> dict[str, float]:
    """Each figure's highest value among some keys. It is 0 for a key that is not tracked, and while it is not known.

    >>> features("item", [None])["item_recent"]
    0.0
    """
    table = np.array([[(row and row[name]) or 0 for name in FIGURES] for row in rows or [None]], float)
    return {f"{prefix}_{name}": value for name, value in zip(FIGURES, table.max(0).tolist(), strict=True)}
