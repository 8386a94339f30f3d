"""Which keys are in which group, under ids that last from one refresh to the next."""

from typing import NamedTuple, Self

import numpy as np

from streamhawkes._numba.compiling import Hashes, Ints

SHARED = 1 / 3  # of their members, by Dice's coefficient, for a new group to take an old one's id


class GroupAssignment(NamedTuple):
    """The last groups found. It outlasts a refresh that finds none, so that groups come back under their ids."""

    keys: Hashes  # sorted
    group: Ints  # each key's place in `ids`
    ids: Ints
    next_id: int

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int64), 0)

    def groups_of(self, keys: Hashes) -> Ints:
        """The group of each of some sorted keys, or -1."""
        group = np.full(len(keys), -1)
        _, here, there = np.intersect1d(keys, self.keys, assume_unique=True, return_indices=True)
        group[here] = self.group[there]
        return group

    def followed_by(self, keys: Hashes, group: Ints) -> Self:
        """New groups of sorted keys. Each takes the id of the old one that it overlaps most, or else a new id."""
        overlap = np.zeros((group.max() + 1, len(self.ids) + 1))
        np.add.at(overlap, (group, self.groups_of(keys)), 1)
        similarity = (2 * overlap / np.maximum(overlap.sum(0) + overlap.sum(1, keepdims=True), 1))[:, :-1]
        ids = np.full(len(overlap), -1)
        while similarity.max(initial=0) >= SHARED:
            new, old = np.unravel_index(similarity.argmax(), similarity.shape)
            ids[new] = self.ids[old]
            similarity[new] = similarity[:, old] = 0
        fresh = np.flatnonzero(ids < 0)
        ids[fresh] = self.next_id + np.arange(len(fresh))
        return type(self)(keys, group, ids, self.next_id + len(fresh))
