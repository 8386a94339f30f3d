"""The query language of watches: words, hashtags, items and "quoted phrases", with OR, AND, NOT and parentheses.

    query    = all { OR all }
    all      = negation { AND negation | NOT negation }
    negation = { NOT } ( words | "phrase" | ( query ) )

Words side by side are one phrase. Operators are in capitals. A quotation mark within a phrase is doubled.
"""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Hashes, Ints, inline, kernel
from streamhawkes._numba.hashing import hash_strings
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.errors import InputError
from streamhawkes.text.folding import fold_phrase
from streamhawkes.text.matching import PhraseFinder

LONGEST_QUERY = 2000  # characters
MOST_OPERANDS = 100
DEEPEST = 10  # parentheses within each other. Each level holds at most two bits of the stack in `_is_met`

OR, AND, NOT = -1, -2, -3  # beside the numbers of operands, in a program
_QUOTES = '"“”„'
_PHRASE = re.compile(rf"[{_QUOTES}]((?:[^{_QUOTES}]|([{_QUOTES}])\2)+)[{_QUOTES}]")
_TOKEN = re.compile(rf"{_PHRASE.pattern}|[^\s(){_QUOTES}]+|\S")
_SYNTAX = ("OR", "AND", "NOT", "(", ")", "")


class Item(NamedTuple):
    """An operand that only the item with this key meets."""

    key: str


Postfix = list[str | Item | int]  # operands as they were written, and operators


def parse(query: str) -> Postfix:
    """Raises `InputError`, with what is wrong.

    >>> parse('Blue Heron OR #heron NOT "grey heron"') == ["Blue Heron", "#heron", "grey heron", NOT, AND, OR]
    True
    """
    if len(query) > LONGEST_QUERY:
        raise InputError(f"a query can have {LONGEST_QUERY:,} characters")
    parser = _Parser(query)
    parser.group(0, closer="")
    if sum(isinstance(step, str) for step in parser.steps) > MOST_OPERANDS:
        raise InputError(f"a query can name {MOST_OPERANDS} words, phrases and items")
    return parser.steps


class _Parser:
    def __init__(self, query: str) -> None:
        self.steps: Postfix = []
        self._tokens = [*(token[0] for token in _TOKEN.finditer(query)), ""][::-1]  # the next is last; "" is the end

    def group(self, depth: int, closer: str) -> None:
        if depth > DEEPEST:
            raise InputError(f"a query can have {DEEPEST} levels of parentheses")
        self._all(depth)
        while self._takes("OR"):
            self._all(depth)
            self.steps.append(OR)
        if not self._takes(closer):
            raise self._expected("OR, AND, NOT or )" if closer else "OR, AND or NOT")

    def _all(self, depth: int) -> None:
        self._negation(depth)
        while self._takes("AND") or self._tokens[-1] == "NOT":
            self._negation(depth)
            self.steps.append(AND)

    def _negation(self, depth: int) -> None:
        is_negated = False
        while self._takes("NOT"):
            is_negated = not is_negated
        if self._takes("("):
            self.group(depth + 1, closer=")")
        else:
            self.steps.append(self._operand())
        if is_negated:
            self.steps.append(NOT)

    def _operand(self) -> str:
        if (token := self._tokens[-1]) in _SYNTAX:
            raise self._expected("a word")
        if token[0] in _QUOTES:
            if len(token) == 1:
                raise InputError("a query's quotation marks must come in pairs, around some words")
            return re.sub(rf"([{_QUOTES}])\1", r"\1", self._tokens.pop()[1:-1])
        words = []
        while self._tokens[-1] not in _SYNTAX and self._tokens[-1][0] not in _QUOTES:
            words.append(self._tokens.pop())
        return " ".join(words)

    def _takes(self, token: str) -> bool:
        if is_next := self._tokens[-1] == token:
            self._tokens.pop()
        return is_next

    def _expected(self, what: str) -> InputError:
        token = self._tokens[-1]
        return InputError(f"the query needs {what} {f'before {token[:30]!r}' if token else 'at its end'}")


class _Programs(NamedTuple):
    """Query n has the `steps` from `starts[n]` up to `starts[n + 1]`, and likewise an operand its `queries`."""

    steps: Ints
    starts: Ints
    queries: Ints  # that name each operand, and last those that an event can meet with no operand at all
    query_starts: Ints


class QueryMatcher:
    """Which of many parsed queries each event meets.

    An operand is met by a text that holds it as whole words, outside its links, and by the item with that key.
    `item_keys` turns operands into keys, where items are folded.

    >>> matcher = QueryMatcher([parse("heron NOT grey"), parse("sku-1 OR grey")])
    >>> [part.tolist() for part in matcher.match(2, pa.array(["A #Heron!", "a grey heron"]))]
    [[0, 1], [0, 1]]
    """

    def __init__(self, queries: Sequence[Postfix], item_keys: Callable[[list[str]], list[str]] = list) -> None:
        numbers: dict[str | Item, int] = {}
        programs = [[s if isinstance(s, int) else numbers.setdefault(s, len(numbers)) for s in own] for own in queries]
        steps, starts = _flattened(programs)
        naming: list[list[int]] = [[] for _ in range(len(numbers) + 1)]
        none_met = np.full(len(numbers), -1)
        for query, program in enumerate(programs):
            for operand in {step for step in program if step >= 0}:
                naming[operand].append(query)
            if NOT in program and _is_met(steps[starts[query] : starts[query + 1]], none_met, 0):
                naming[-1].append(query)
        self._programs = _Programs(steps, starts, *_flattened(naming))
        # Operands that are written differently can be the same phrase, or the same item.
        phrases, self._of_phrase = _distinct(["" if isinstance(each, Item) else fold_phrase(each) for each in numbers])
        items, self._of_item = _distinct(item_keys([each.key if isinstance(each, Item) else each for each in numbers]))
        self._finder = PhraseFinder(phrases, in_links=False)
        self._items = KeyTable(len(items))
        self._items.claim(hash_strings(pa.array(items, pa.string())))

    def match(self, events: int, texts: pa.Array | None, items: tuple[Ints, Hashes] | None = None) -> tuple[Ints, Ints]:
        """An event's row and a query's number for each match, by row. `items` are rows in order, and keys' hashes."""
        none = np.zeros(0, np.int64)
        in_texts = (none, none) if texts is None else self._finder.find(texts)
        return self._met(events, *in_texts, *items or (none, np.zeros(0, np.uint64)))

    def meets(self, texts: Sequence[str], items: Sequence[str] = ()) -> bool:
        """Whether a query is met by one thing, such as a story, that has all these texts and items.

        >>> QueryMatcher([parse("volcano AND (iceland OR italy)")]).meets(["Volcano erupts", "Iceland"])
        True
        """
        _, phrases = self._finder.find(pa.array(texts, pa.string()))
        keys = hash_strings(pa.array(items, pa.string()))
        return len(self._met(1, np.zeros_like(phrases), phrases, np.zeros(len(keys), np.int64), keys)[0]) > 0

    def _met(self, events: int, text_rows: Ints, phrases: Ints, item_rows: Ints, keys: Hashes) -> tuple[Ints, Ints]:
        items = self._items.find(keys)
        in_items = _Hits(item_rows[items >= 0], items[items >= 0], *self._of_item)
        return _match(self._programs, events, _Hits(text_rows, phrases, *self._of_phrase), in_items)


class _Hits(NamedTuple):
    """Phrases or items that were `found` in `rows`. Each stands for its `operands`, from its start to the next's."""

    rows: Ints
    found: Ints
    operands: Ints
    starts: Ints


def _flattened(lists: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    return np.array([*chain(*lists)], np.int64), np.cumsum([0, *map(len, lists)])


def _distinct(names: Sequence[str]) -> tuple[list[str], tuple[Ints, Ints]]:
    """Each name once, and the places that have it."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    return [*places], _flattened([*places.values()])


@kernel
def _match(programs: _Programs, events: int, in_texts: _Hits, in_items: _Hits) -> tuple[Ints, Ints]:
    """Only the queries that name one of an event's operands are run for it, and those that need none."""
    operands = len(programs.query_starts) - 2
    met_at = np.full(operands, -1)  # the last row that met each operand
    run_at = np.full(len(programs.starts) - 1, -1)  # and for which each query was run
    met = np.full(operands + 1, operands)  # the row's operands, after the one that stands for none
    rows = [0 for _ in range(0)]
    queries = rows.copy()
    text = item = 0
    for row in range(events):
        text, count = _note_hits(in_texts, text, row, met_at, met, 1)
        item, count = _note_hits(in_items, item, row, met_at, met, count)
        for place in range(count):
            for entry in range(programs.query_starts[met[place]], programs.query_starts[met[place] + 1]):
                query = programs.queries[entry]
                steps = programs.steps[programs.starts[query] : programs.starts[query + 1]]
                if run_at[query] != row and _is_met(steps, met_at, row):
                    rows.append(row)
                    queries.append(query)
                run_at[query] = row
    return np.array(rows), np.array(queries)


@inline
def _note_hits(hits: _Hits, hit: int, row: int, met_at: Ints, met: Ints, count: int) -> tuple[int, int]:
    """Add the operands of this row's hits to the `count` in `met`. Returns the next hit, and the new count."""
    while hit < len(hits.rows) and hits.rows[hit] == row:
        for entry in range(hits.starts[hits.found[hit]], hits.starts[hits.found[hit] + 1]):
            operand = hits.operands[entry]
            if met_at[operand] != row:
                met_at[operand] = row
                met[count] = operand
                count += 1
        hit += 1
    return hit, count


@inline
def _is_met(steps: Ints, met_at: Ints, row: int) -> bool:
    stack = 0  # of bits, the newest lowest
    for step in steps:
        if step >= 0:
            stack = stack << 1 | (met_at[step] == row)
        elif step == NOT:
            stack ^= 1
        else:
            stack = stack >> 1 | stack & 1 if step == OR else stack >> 1 & (stack | ~1)
    return bool(stack & 1)
