"""The table of a tracker's keys. A key has a slot from its first event until it is evicted."""

from itertools import accumulate

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Ints, Records
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.text.privacy import mask_contacts
from streamhawkes.text.spellings import SPELLING_VOTES, count_spellings
from streamhawkes.tracking.accumulators import KEY
from streamhawkes.tracking.occurrences import Occurrences


class Keys(KeyTable, Saved):
    """Each key's name, title and counters. Other parts add columns of their own, which are evicted and saved too."""

    def __init__(self, limit: int, are_terms: bool) -> None:
        super().__init__(limit)
        self.are_terms = are_terms
        if are_terms:
            self.add_column("spellings", np.zeros(1, SPELLING_VOTES))
        self.add_column("counters", np.zeros(1, KEY))
        self.add_column("titles", np.full(1, None))
        self._names: list[pa.Array] = []  # in pieces, as they came
        # A call to Arrow costs as much as counting a thousand rows, so strings wait for `store_strings`.
        self._arrivals: list[tuple[pa.Array, Ints]] = []  # names, and which of them are of new keys
        self._uses: list[tuple[pa.Array, Ints]] = []  # titles or spellings, and their keys' slots

    @property
    def rows(self) -> Records:
        """The counters, with the spare rows at the end."""
        return self.columns["counters"]

    @property
    def live(self) -> Records:
        return self.rows[: self.size]

    @property
    def titles(self) -> NDArray[np.object_]:
        self._store_titles()
        return self.columns["titles"]

    @property
    def names(self) -> pa.Array:
        self.store_strings()
        if len(self._names) != 1:
            self._names = [pa.concat_arrays(self._names or [pa.array([], pa.large_string())])]
        return self._names[0]

    def admit(self, batch: Occurrences) -> Ints:
        """The slots of the first rows, up to the new key that the limit has no room for."""
        slots, arrivals = self.claim(batch.key)
        if len(arrivals):
            self._arrivals.append((batch.name, arrivals))
        return slots

    def note_titles(self, slots: Ints, titles: pa.Array | None) -> None:
        """See the `title` column of rows that are being counted."""
        if titles is not None:
            self._uses.append((titles, slots))
        elif self.are_terms:
            self._store_titles()
            self._respell(slots, None)

    def store_strings(self) -> None:
        """Keep the names and titles that have been seen, and let go of their batch."""
        self._store_titles()
        if self._arrivals:
            names, rows = zip(*self._arrivals, strict=True)
            self._arrivals = []
            starts = accumulate(map(len, names), initial=0)
            places = np.concatenate([start + each for each, start in zip(rows, starts, strict=False)])
            self._names.append(pa.concat_arrays(names).take(places).cast(pa.large_string()))
            if len(self._names) > 1000:
                self._names = [self.names]

    def rename(self, slot: int, key: int, name: str) -> None:
        """Hand a row over to a key that has none."""
        self._names = [
            pa.concat_arrays([self.names[:slot], pa.array([name], pa.large_string()), self.names[slot + 1 :]])
        ]
        self.rehash(slot, key)

    def keep(self, kept: Bools) -> None:
        self._names = [self.names.filter(pa.array(kept))]
        super().keep(kept)

    def state(self) -> Tree:
        return {
            "hashes": self.hashes[: self.size].copy(),
            "names": self.names,
            "titles": pa.array(self.titles[: self.size], pa.large_string()),
            "columns": {name: self.copy_of(name) for name in self.columns if name != "titles"},
        }

    def restore(self, tree: Tree) -> None:
        self._names = [tree["names"]]
        titles = tree["titles"] if self.are_terms else mask_contacts(tree["titles"])  # raw up to format 3
        self.load(tree["hashes"], tree["columns"] | {"titles": titles.to_numpy(zero_copy_only=False)})

    def _store_titles(self) -> None:
        if self._uses:
            titles, slots = zip(*self._uses, strict=True)
            self._uses = []
            (self._respell if self.are_terms else self._retitle)(np.concatenate(slots), pa.concat_arrays(titles))

    def _respell(self, slots: Ints, written: pa.Array | None) -> None:
        """A term's title is the way that it is mostly written, or None if that is its key."""
        changed, titles = count_spellings(self.columns["spellings"], slots, written)
        self.titles[changed] = titles

    def _retitle(self, slots: Ints, titles: pa.Array) -> None:
        """A key's newest title is its title, masked."""
        titled = np.flatnonzero(titles.is_valid().to_numpy(zero_copy_only=False))[::-1]
        slots, newest = np.unique(slots[titled], return_index=True)
        self.titles[slots] = mask_contacts(titles.take(titled[newest])).to_numpy(zero_copy_only=False)
