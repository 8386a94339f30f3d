"""Tools for migrations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def rename(tree: dict[str, Any], **new_names: str) -> None:
    for old, new in new_names.items():
        tree[new] = tree.pop(old)


def select_fields(records: NDArray[Any], **old_names: str) -> NDArray[Any]:
    """Aligned records with these fields, in this order, each copied from the field that it names."""
    dtype = np.dtype([(new, records.dtype[old]) for new, old in old_names.items()], align=True)
    selected = np.zeros(len(records), dtype)
    for new, old in old_names.items():
        selected[new] = records[old]
    return selected
