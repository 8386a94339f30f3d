"""The watchlist: which watches each event counts for."""

import logging
from collections.abc import Sequence
from functools import lru_cache, partial

import pyarrow as pa

from streamhawkes._numba.compiling import Hashes, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.engine.tally import EVERY_EVENT
from streamhawkes.errors import InputError
from streamhawkes.events import Fold, fold_keys
from streamhawkes.text.folding import entries_of

log = logging.getLogger(__name__)


def warn_of_bad_lines(lines: Sequence[str]) -> None:
    for number, line in enumerate(lines, 1):
        from streamhawkes.text.queries import parse  # with the scanner, which a stream without watches is spared

        try:
            for watch in entries_of([line]):
                parse(watch)
        except InputError as error:
            log.warning("watchlist, line %d: %s; %r is taken as an item's key", number, error, line.strip()[:60])


class Watchlist:
    """`*` is always among the watches."""

    def __init__(self, lines: Sequence[str], fold: Fold | None) -> None:
        from streamhawkes.text.queries import NOT, OR, Item, Postfix, QueryMatcher, parse

        def query_of(watch: str) -> Postfix:
            if watch == EVERY_EVENT:
                return [Item(watch), Item(watch), NOT, OR]
            try:
                return [*parse(watch), Item(watch), OR]
            except InputError:
                return [Item(watch)]

        watches = entries_of([EVERY_EVENT, *lines])
        self.names = pa.array(watches, pa.string())
        self.hashes = hash_strings(self.names)
        self._matcher = QueryMatcher([*map(query_of, watches)], partial(fold_keys, fold=fold))

    def match(self, events: int, texts: pa.Array | None, items: tuple[Ints, Hashes] | None) -> tuple[Ints, Ints]:
        """As `QueryMatcher.match`, with the watches' places in `names`."""
        return self._matcher.match(events, texts, items)


watchlist_of = lru_cache(maxsize=4)(Watchlist)  # as each batch names its lines
