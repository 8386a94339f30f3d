"""Columns in which a row may hold several strings."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Ints


def flatten(column: pa.Array) -> tuple[Ints | slice, pa.Array]:
    """The strings in a column of strings or of lists of them, and the row of each."""
    if pa.types.is_list(column.type):
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        return np.arange(len(column)).repeat(lengths), column.flatten()
    if column.null_count:
        return np.flatnonzero(column.is_valid().to_numpy(zero_copy_only=False)), column.drop_null()
    return slice(None), column
