"""Search queries and their words are private until several users have typed them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Hashes, Ints, inline, kernel
from streamhawkes._numba.hashing import MISSING, scramble
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.snapshot import Kind
from streamhawkes.tracking.occurrences import Occurrences

NEVER = 2**62  # as the number of an event
_LAST, _LISTED = 0, 1  # a key's `events`: its newest, and the one at which it had enough users
_FORGOTTEN = 1  # the fingerprint that stands for a forgotten user of a listed key

Fingerprints = NDArray[np.uint32]  # (keys, min_users): of each key's first users, and 0 for none


class Typed(NamedTuple):
    """What a batch of search queries says of itself."""

    kinds: Sequence[Kind]  # whose keys are queries or their words
    first_user: int  # the number of its first event that has a user, or NEVER


class QueryUsers:
    """The first users of each key. An event without a user adds none, and a stream without users lists everything."""

    def __init__(self, min_users: int, max_keys: int) -> None:
        self._min_users = min_users
        self._limit = 2 * max_keys  # those of the whole stream, and of the segments
        self._first_user = NEVER
        self._tables: dict[Kind, KeyTable] = {}

    def guards(self, kind: Kind, at: int = NEVER - 1) -> bool:
        """Whether keys of this kind need users to be listed: now, or as of the event numbered `at`."""
        return kind in self._tables and self._min_users > 1 and self._first_user <= at

    def listable(self, kind: Kind, keys: Hashes, at: int = NEVER - 1) -> Bools:
        """Whether each key may be shown: now, or as of the event numbered `at`."""
        if not self.guards(kind, at):
            return np.ones(len(keys), bool)
        slots = self._tables[kind].find(keys)
        listable: Bools = (slots >= 0) & (self._tables[kind].columns["events"][slots, _LISTED] <= at)
        return listable

    def note(self, typed: Typed, occurrences: Mapping[Kind, Occurrences]) -> None:
        self._first_user = min(self._first_user, typed.first_user)
        for kind in occurrences.keys() & typed.kinds:
            table = self._table(kind)
            rows = np.flatnonzero(occurrences[kind].user != MISSING)
            key, user, event = (getattr(occurrences[kind], name)[rows] for name in ("key", "user", "event"))
            done = 0
            while done < len(key):
                slots, _ = table.claim(key[done:])
                _add_users(
                    table.columns["users"], table.columns["events"], slots, key[done:], user[done:], event[done:]
                )
                done += len(slots)
                if done < len(key):
                    _evict(table)

    def typed_only_by(self, user: int) -> dict[Kind, Hashes]:
        """The keys that are not listed, and that no other user has typed."""
        own = {}
        for kind, table in self._tables.items():
            users, is_own = _users_and_matches(table, user)
            own[kind] = table.hashes[: table.size][is_own.any(1) & (is_own | (users == 0)).all(1) & ~users.all(1)]
        return own

    def forget(self, kind: Kind, keys: Hashes) -> None:
        if table := self._tables.get(kind):
            table.keep(~np.isin(table.hashes[: table.size], keys))

    def forget_user(self, user: int) -> None:
        """A key that is listed stays so. Any other has one user fewer."""
        for table in self._tables.values():
            users, is_own = _users_and_matches(table, user)
            users[is_own] = _FORGOTTEN * users[is_own.nonzero()[0]].all(1)

    def state(self) -> Tree:
        tables = {
            kind: {
                "hashes": own.hashes[: own.size].copy(),
                "columns": {name: own.copy_of(name) for name in own.columns},
            }
            for kind, own in self._tables.items()
        }
        return {"first_user": self._first_user, "tables": tables}

    def restore(self, tree: Tree) -> None:
        """The number of users that a key needs may have changed."""
        self._first_user = tree["first_user"]
        for kind, saved in tree["tables"].items():
            users, events = saved["columns"]["users"], saved["columns"]["events"].copy()
            padded = np.pad(users, ((0, 0), (0, self._min_users)))
            users = np.sort(padded)[:, -self._min_users :]
            events[:, _LISTED] = np.where(users.all(1), events.min(1), NEVER)
            self._table(kind).load(saved["hashes"], {"users": users, "events": events})

    def _table(self, kind: Kind) -> KeyTable:
        if kind not in self._tables:
            table = self._tables[kind] = KeyTable(self._limit)
            table.add_column("users", np.zeros((1, self._min_users), np.uint32))
            table.add_column("events", np.array([[0, NEVER]]))
        return self._tables[kind]


def _evict(table: KeyTable) -> None:
    """A quarter of the keys go: those that are not listed first, and of each sort the oldest."""
    events = table.columns["events"][: table.size]
    order = np.lexsort((events[:, _LAST], events[:, _LISTED] < NEVER))
    table.keep(order.argsort() > table.size // 4)


def _users_and_matches(table: KeyTable, user: int) -> tuple[Fingerprints, Bools]:
    users = table.columns["users"][: table.size]
    return users, users == _fingerprints(table.hashes[: table.size], np.uint64(user))[:, None]


@kernel
def _add_users(users: Fingerprints, events: Ints, slots: Ints, key: Hashes, user: Hashes, event: Ints) -> None:
    for row in range(len(slots)):
        slot = slots[row]
        events[slot, _LAST] = event[row]
        if events[slot, _LISTED] < NEVER:
            continue
        fingerprint = _fingerprint(key[row], user[row])
        is_new = True
        free = place = 0
        for other in range(users.shape[1]):
            is_new &= users[slot, other] != fingerprint
            if users[slot, other] == 0:
                free += 1
                place = other
        if is_new:
            users[slot, place] = fingerprint
            events[slot, _LISTED] = event[row] if free == 1 else NEVER


@kernel
def _fingerprints(keys: Hashes, user: np.uint64) -> Fingerprints:
    return np.array([_fingerprint(key, user) for key in keys], np.uint32)


@inline
def _fingerprint(key: np.uint64, user: np.uint64) -> np.uint32:
    """Of the pair, so that one user's queries cannot be linked to each other."""
    return max(np.uint32(scramble(key + user)), np.uint32(_FORGOTTEN + 1))
