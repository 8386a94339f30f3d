"""Which column of a source plays which role in an event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, Self

from streamhawkes.events.columns.items import Fold
from streamhawkes.events.columns.names import FOUND_BY_NAME, Column, after, candidates, plain, unwrapped, usual_fold
from streamhawkes.events.columns.values import NAMING_FIELDS
from streamhawkes.events.fields import ROLES, UNUSED, Fields, split_condition

Pairs = tuple[tuple[str, Column], ...]  # roles with their columns, in a form that can be hashed
Passed = tuple[tuple[str, Column, str], ...]  # a role, a column whose values do not suit it, and why
Constants = tuple[tuple[Column, str | None], ...]  # columns that have one value in a whole file: Hive's partitions


class Condition(NamedTuple):
    column: Column
    values: tuple[str, ...]  # the empty string stands for a missing value
    wanted: bool  # False for `!=`


@dataclass(frozen=True)
class Layout:
    """`Fields` settled against the columns that a source has.

    Besides the roles of `Fields` there are two whose column is put in front of another's: `date` before a time of
    day, and `heading` before a text.
    """

    fields: Fields
    roles: dict[str, Column]
    conditions: tuple[Condition, ...]
    absent: dict[str, str]  # the names, by option, that were asked for and that the source has not shown
    available: tuple[Column, ...]
    constants: Constants = ()
    chosen: Pairs = ()
    passed: Passed = ()
    series: tuple[Column, ...] = ()  # each is an item, and holds its weights
    step: float | None = None  # of a table of totals, as in `Events`
    uncounted: tuple[Column, ...] = ()  # these look like counts, and are not the weight

    @cached_property
    def columns(self) -> list[Column]:
        """Every column that has to be read, once."""
        tested = (condition.column for condition in self.conditions)
        used = dict.fromkeys([*self.roles.values(), *chain(*self.originals.values()), *self.series, *tested])
        return [column for column in used if column not in dict(self.constants)]

    @cached_property
    def unused(self) -> list[Column]:
        used = set(self.columns)
        return [column for column in self.available if column not in used]

    @cached_property
    def originals(self) -> dict[str, list[Column]]:
        """The columns that come before a role's own where they have a value: a repeated post's, and an uncut text's."""
        inner = {column: after("original", unwrapped(column)) for column in self.available}
        inner = {column: rest for column, rest in inner.items() if rest != unwrapped(column)}
        found: dict[str, list[Column]] = {}
        for role in (role for role in ("item", "text") if role in self.roles and not getattr(self.fields, role)):
            fold = usual_fold(self.roles[role])
            usual = [rest for rest in candidates(role, inner.values()) if usual_fold(rest) == fold]
            columns = [column for rest in usual for column in inner if inner[column] == rest]
            found[role] = sorted(columns, key=lambda column: len(inner[column]) - len(column))  # the innermost first
        if "text" in found:
            found["text"] += [each for each in candidates("whole", self.available) if each != self.roles["text"]]
        return found

    @cached_property
    def shown(self) -> dict[str, Column]:
        """The roles whose columns the source is known to have."""
        known = {*self.available, *dict(self.constants)}
        return {role: self.roles[role] for role in ("date", *ROLES, "heading") if self.roles.get(role) in known}

    @cached_property
    def fold(self) -> Fold:
        return self.fields.fold or usual_fold(self.roles.get("item", ()))

    @cached_property
    def has_queries(self) -> bool:
        """Whether the texts are what people searched for."""
        text = self.roles.get("text", ())
        return usual_fold(text) == "queries" or (self.fold == "queries" and text == self.roles.get("item"))

    @cached_property
    def has_query_items(self) -> bool:
        """Whether the items are, however they are folded."""
        return "queries" in (self.fold, usual_fold(self.roles.get("item", ())))

    @cached_property
    def has_users(self) -> bool:
        """Whether the source's records may hold users' ids, mapped or not."""
        return "user" in self.shown or bool(candidates("user", self.available))

    def with_own_names(self) -> Self:
        """For records, which may leave fields out: one that has a role's own name is taken however late it comes."""
        seen = {column[0] for column in self.available}
        roles = (role for role in ROLES[1:6] if getattr(self.fields, role) is None and role not in seen)
        return replace(self, roles={role: (role,) for role in roles} | self.roles)

    def choosing(self, **roles: Column) -> "Layout":
        chosen = tuple((dict(self.chosen) | roles).items())
        return find_layout(self.fields, self.available, chosen, self.constants, self.passed)

    def without(self, role: str, column: Column, reason: str) -> "Layout":
        chosen = tuple(pair for pair in self.chosen if pair != (role, column))
        return find_layout(self.fields, self.available, chosen, self.constants, (*self.passed, (role, column, reason)))

    def of_series(self, column: Column) -> Self:
        """The layout that reads one of the `series`."""
        roles = self.roles | {"item": ("",), "weight": column}
        return replace(self, roles=roles, constants=(*self.constants, (("",), ".".join(column))), series=())

    def __str__(self) -> str:
        fold = " (exact)" if self.fold == "exact" else f" (folded as {self.fold})"
        roles = [
            f"{role} = {listed([*self.originals.get(role, ()), column], ' or ')}{fold * (role == 'item')}"
            for role, column in self.shown.items()
        ]
        remarks = [f"{listed([column])} is not the {role} ({reason})" for role, column, reason in self.passed]
        if self.series:
            remarks.append(f"one item for each of the columns {listed(self.series)}")
        if self.uncounted:
            remarks.append(f"each row counts once, whatever its {listed(self.uncounted)} (see --weight)")
        return "; ".join([", ".join(roles), *remarks])

    def problem(self, *, needs_time: bool = True) -> str | None:
        """Why no events can be read this way, if so."""
        names = listed([*self.available, *dict(self.constants)])
        is_nameless = bool(self.available) and all(column[0] == "column" for column in self.available)
        for option, name in self.absent.items():
            return f"--{option} names {name!r}, which is not among the columns {names}"
        if needs_time and "time" not in self.shown:
            if is_nameless:
                return f"no header names the {len(self.available)} columns; give their numbers, as in --time 1 --item 2"
            return f"no time column among {names}; give its name or number with --time"
        if self.step is not None and self.uncounted:
            advice = "name one with --weight, or count rows with --weight none"
            return f"this is a table of totals, and the count could be any of {listed(self.uncounted)}; {advice}"
        if not self.series and not self.shown.keys() & {"item", "text"}:
            return f"no item or text column among {names}; give its name or number with --item or --text"
        return None


def listed(columns: Sequence[Column], between: str = ", ") -> str:
    return between.join(".".join(column)[:80] for column in columns[:40]) + f"{between}…" * (len(columns) > 40)


@lru_cache(maxsize=64)
def find_layout(
    fields: Fields, available: tuple[Column, ...], chosen: Pairs = (), constants: Constants = (), passed: Passed = ()
) -> Layout:
    """Give each role its column: the one named for it, else the one `chosen`, else the best of its usual names."""
    every = tuple(dict.fromkeys([*available, *dict(constants)]))
    constants = tuple(constant for constant in constants if constant[0] not in available)
    absent = {}

    def named(option: str, name: str) -> Column:
        if (column := _find(name, every)) is None:
            absent[option] = name
        return column or tuple(name.split("."))

    names = {role: str(name) for role in ROLES if (name := getattr(fields, role)) is not None}
    roles = {role: named(role, name) for role, name in names.items() if name != UNUSED}
    taken = {column for role, column in roles.items() if role != "title"}
    unsuited = {column for _, column, _ in passed}
    free = [column for column in every if column not in taken and column not in unsuited]
    found = {}
    for role in FOUND_BY_NAME:
        # A partition's `date` must not displace the file's own times.
        if usual := candidates(role, (each for each in free if each not in dict(constants))) or candidates(role, free):
            found[role] = usual[0]
    found |= {role: column for role, column in chosen if column not in taken}
    roles |= {role: column for role, column in found.items() if role not in names}
    roles |= {role: column for role, column in _implied(roles, free, names).items() if role not in names}
    tests = map(split_condition, fields.where)
    where = tuple(Condition(named("where", name), values, wanted) for name, values, wanted in tests)
    return Layout(fields, dict(sorted(roles.items())), where, absent, available, constants, chosen, passed)


def _implied(roles: Mapping[str, Column], free: Sequence[Column], named: Mapping[str, str]) -> dict[str, Column]:
    """The roles that follow from exact names, and from the columns that other roles have."""

    def best(kind: str, columns: Sequence[Column] = free) -> Column:
        return next(iter(candidates(kind, columns)), ())

    time, item, text = (roles.get(role, ()) for role in ("time", "item", "text"))
    implied: dict[str, Column] = {role: (role,) for role in ("segment", "title") if (role,) in free}
    if best("clock", [time]):
        implied["date"] = best("day")
    if best("series_time", [time]) and best("series_item") and best("series_weight"):
        item = best("series_item")
        implied |= {"item": item, "weight": best("series_weight")}
    if not text and "text" not in named and (not item or usual_fold(item) in ("hashtags", "tags")):
        text = implied["text"] = best("last_text")  # beside any other item, these describe the item
    if not item and not text:
        implied["item"] = best("last_item")
    if text and "text" not in named:
        heading = best("heading") or (best("titled", [text]) and best("title"))
        implied["heading"] = () if heading in (text, item) else heading
    return {role: column for role, column in implied.items() if column}


def _find(name: str, available: Sequence[Column]) -> Column | None:
    """The column that a user means: by its name, a name like it, its number, or its name inside a wrapper."""
    alike = plain((name,))
    ways = (
        (column for column in available if ".".join(column) == name),
        (column for column in available if plain(column) == alike != ""),
        (column for number, column in enumerate(available, 1) if str(number) == name),
        (column for column in available if plain(unwrapped(column)) == alike != ""),
        (
            column
            for column in available
            if "tag" in alike and plain(column[:-1]) == alike and column[-1] in NAMING_FIELDS
        ),
    )
    return next(chain(*ways), None)
