"""The columns of a stream of records, chosen by the bulk of the records and then kept."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from streamhawkes.events.columns.content import Sample, by_content
from streamhawkes.events.columns.items import Fold
from streamhawkes.events.columns.layout import Constants, Layout, Passed, find_layout
from streamhawkes.events.columns.names import FOUND_BY_NAME, Column, candidates
from streamhawkes.events.columns.nesting import MAX_COLUMNS, Record, count_values, pluck, record_columns
from streamhawkes.events.fields import Fields

SETTLED = 100  # records that must have had a column before its role keeps it for good
_RARE = 10  # a column is passed over for one that so many times more records have

State = dict[str, Any]


def sample_rows(count: int) -> Sequence[int]:
    """The records of a batch in which to look for columns: the first ones, and as many from all over the rest."""
    return [*range(min(count, SETTLED)), *range(SETTLED, count, max(count // SETTLED, 1) | 1)]


class FieldMapping:
    """Learns from the records that it is shown which column each role has.

    A role keeps its column whatever later records hold. Only until `SETTLED` records have had that column does it
    give way to one that far more records have, or that the newest records have in its stead: the first record of a
    stream is often a test.
    """

    def __init__(self, fields: Fields, constants: Constants = ()) -> None:
        self._fields = fields
        self._constants = constants
        self._available: dict[Column, None] = {}
        self._chosen: dict[str, Column] = {}
        self._passed: Passed = ()  # by the latest records
        self._table: Layout | None = None
        self._counts = Counter[Column]()  # of the records that had each column with a usual name
        self._fold: Fold | None = fields.fold
        self._update()

    def notice(self, records: Sequence[Record]) -> None:
        shown = record_columns(records)
        usual = {role: candidates(role, shown) for role in FOUND_BY_NAME if not self._is_settled(role)}
        wanted = {column for columns in usual.values() for column in columns}
        if wanted:
            judged = by_content(find_layout(self._fields, shown), Sample(len(records), partial(pluck, records)))
            self._passed = tuple(each for each in judged.passed if each[0] in usual)
            if usual.get("time") and (exact := dict(judged.chosen).get("time")):  # whatever its name
                self._chosen["time"] = exact
                self._counts[exact] = SETTLED
        wanted -= {column for _, column, _ in self._passed}
        self._learn(shown, {column: count_values(records, column) for column in wanted})

    def notice_header(self, table: Layout) -> None:
        """A table's header has the last word on which columns there are. A role keeps its own if that is among them.

        Only a source's first table can bring a weight, so that later rows count as earlier ones did.
        """
        kept = {role: column for role, column in self._chosen.items() if column in table.available}
        roles = FOUND_BY_NAME if self._chosen else (*FOUND_BY_NAME, "weight")
        chosen = {role: column for role, column in table.shown.items() if role in roles} | kept
        self._chosen = {role: column for role, column in chosen.items() if getattr(self._fields, role) is None}
        self._counts = Counter(dict.fromkeys(self._chosen.values(), SETTLED))
        self._available = dict.fromkeys(table.available)
        self._passed = tuple(each for each in table.passed if each[:2] not in kept.items())
        self._table = table
        self._update()

    def keep_fold(self) -> None:
        """Items have been given out, so later ones must be folded alike."""
        if self._fold is None:
            self._fold = self.layout.fold
            self._update()

    def state(self) -> State:
        """JSON values, which stop changing once every role has settled."""
        roles = {
            role: {"column": list(column), "records": min(self._counts[column], SETTLED)}
            for role, column in self._chosen.items()
        }
        return {"roles": roles, "fold": self._fold}

    def restore(self, state: State | None, *, overrule: bool = True) -> None:
        """Take over another's choices. Without `overrule`, only those that rest on more records than these do."""
        if not state or state == self.state():
            return
        for role, saved in state["roles"].items():
            column = tuple(saved["column"])
            own = self._chosen.get(role)
            is_better = own is None or saved["records"] > self._counts[own]
            if getattr(self._fields, role) is None and (overrule or is_better):
                self._chosen[role] = column
                self._counts[column] = saved["records"]
                self._available[column] = None
        folds = (state["fold"], self._fold) if overrule else (self._fold, state["fold"])
        self._fold = self._fields.fold or folds[0] or folds[1]
        self._update()

    def _learn(self, shown: Sequence[Column], counts: Mapping[Column, int]) -> None:
        open_roles = [role for role in FOUND_BY_NAME if not self._is_settled(role)]
        if len(self._available) >= MAX_COLUMNS:  # then only the names in use are remembered
            self._available = dict.fromkeys(self.layout.shown.values())
        self._available |= dict.fromkeys(shown)
        self._counts.update(counts)
        taken = {column for role, column in self.layout.roles.items() if getattr(self._fields, role, None)}
        for role in open_roles:
            if present := candidates(role, (column for column in counts if counts[column] and column not in taken)):
                self._chosen[role] = self._choose(present, self._chosen.get(role))
        layout = self.layout
        if (layout.available, dict(layout.chosen), layout.passed) != (
            tuple(self._available),
            self._chosen,
            self._passed,
        ):
            self._update()

    def _choose(self, present: list[Column], own: Column | None) -> Column:
        most = max(self._counts[column] for column in present)
        least = max(most / _RARE, min(most, 2))
        common = [column for column in present if self._counts[column] >= least]
        return own if own in common else common[0]

    def _is_settled(self, role: str) -> bool:
        is_named = getattr(self._fields, role) is not None
        return is_named or (role in self._chosen and self._counts[self._chosen[role]] >= SETTLED)

    def _update(self) -> None:
        fields = replace(self._fields, fold=self._fold)
        chosen = tuple(self._chosen.items())
        layout = find_layout(fields, tuple(self._available), chosen, self._constants, self._passed)
        self.layout: Layout = layout.with_own_names()
        if self._table and "weight" not in self._chosen:
            self.layout = replace(self.layout, series=self._table.series, uncounted=self._table.uncounted)
