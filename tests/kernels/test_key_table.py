"""The key table against a list."""

import numpy as np

from streamhawkes._numba.key_table import KeyTable


def test_keys_keep_their_rows_and_new_ones_start_blank_through_growth_renaming_and_removal():
    rng, table, keys, marks = np.random.default_rng(0), KeyTable(10_000), [], {}
    table.add_column("zero", np.zeros(1))
    table.add_column("seven", np.full(1, 7.0))
    pool = (np.arange(3000) // 8 + (np.arange(3000) << 50)).astype(np.uint64)  # eight start at each bucket
    for _ in range(20):
        slots, _ = table.claim(wanted := rng.choice(pool, 100))
        keys += [key for key in dict.fromkeys(wanted.tolist()) if key not in marks]
        assert table.columns["zero"][slots].tolist() == [marks.get(key, 0) for key in wanted.tolist()]
        assert table.columns["seven"][slots].tolist() == [marks.get(key, 7) for key in wanted.tolist()]
        marks |= {key: key % 100 + 10 for key in wanted.tolist()}
        table.columns["zero"][slots] = table.columns["seven"][slots] = [marks[key] for key in wanted.tolist()]
        for key in rng.choice(np.setdiff1d(pool, np.array(keys, np.uint64)), 20, replace=False).tolist():
            table.rehash(slot := rng.integers(len(keys)), key)
            marks[key], keys[slot] = marks.pop(keys[slot]), key
        places = {key: slot for slot, key in enumerate(keys)}
        assert table.find(pool).tolist() == [places.get(key, -1) for key in pool.tolist()]
        table.keep(kept := rng.random(len(keys)) < 0.9)
        keys = [key for key, stays in zip(keys, kept, strict=True) if stays]
        marks = {key: marks[key] for key in keys}
