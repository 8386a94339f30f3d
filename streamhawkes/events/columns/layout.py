"""Which column of a source plays which role in an event."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, Self

from streamhawkes.events.columns.items import Fold
from streamhawkes.events.columns.names import FOUND_BY_NAME, Column, plain, rank, unwrapped, usual_fold
from streamhawkes.events.columns.values import NAMING_FIELDS
from streamhawkes.events.fields import ROLES, UNUSED, Fields, split_condition

Pairs = tuple[tuple[str, Column], ...]  # roles with their columns, in a form that can be hashed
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

    @cached_property
    def columns(self) -> list[Column]:
        """Every column that has to be read, once."""
        used = dict.fromkeys([*self.roles.values(), *(condition.column for condition in self.conditions)])
        return [column for column in used if column not in dict(self.constants)]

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
    def has_users(self) -> bool:
        """Whether the source's records may hold users' ids, mapped or not."""
        return "user" in self.shown or any(rank("user", column) for column in self.available)

    def with_own_names(self) -> Self:
        """For records, which may leave fields out: one that has a role's own name is taken however late it comes."""
        seen = {column[0] for column in self.available}
        roles = (role for role in ROLES[1:6] if getattr(self.fields, role) is None and role not in seen)
        return replace(self, roles={role: (role,) for role in roles} | self.roles)

    def __str__(self) -> str:
        remarks = {"item": " (exact)" if self.fold == "exact" else f" (folded as {self.fold})"}
        return ", ".join(f"{role} = {'.'.join(path)}{remarks.get(role, '')}" for role, path in self.shown.items())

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
        if not self.shown.keys() & {"item", "text"}:
            return f"no item or text column among {names}; give its name or number with --item or --text"
        return None


def listed(columns: Sequence[Column]) -> str:
    return ", ".join(".".join(column)[:40] for column in columns[:40])


@lru_cache(maxsize=64)
def find_layout(fields: Fields, available: tuple[Column, ...], chosen: Pairs = (), constants: Constants = ()) -> Layout:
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
    free = [column for column in every if column not in taken]
    found = {}
    for role in FOUND_BY_NAME:
        # A partition's `date` must not displace the file's own times.
        if usual := candidates(role, (each for each in free if each in available)) or candidates(role, free):
            found[role] = usual[0]
    found |= {role: column for role, column in chosen if column not in taken}
    roles |= {role: column for role, column in found.items() if role not in names}
    roles |= {role: column for role, column in _implied(roles, free, names).items() if role not in names}
    tests = map(split_condition, fields.where)
    where = tuple(Condition(named("where", name), values, wanted) for name, values, wanted in tests)
    return Layout(fields, dict(sorted(roles.items())), where, absent, available, constants)


def candidates(role: str, columns: Iterable[Column]) -> list[Column]:
    """The columns that have one of a role's usual names, best first."""
    ranks = {column: found for column in columns if (found := rank(role, column))}
    return sorted(ranks, key=ranks.__getitem__)


def _implied(roles: Mapping[str, Column], free: Sequence[Column], named: Mapping[str, str]) -> dict[str, Column]:
    """The roles that follow from exact names, and from the columns that other roles have."""
    columns = {plain(unwrapped(column)): column for column in sorted(free, key=len, reverse=True)}
    time, text = (plain(unwrapped(roles.get(role, ()))) for role in ("time", "text"))
    implied: dict[str, Column] = {role: (role,) for role in ("segment", "title") if (role,) in free}
    if time in ("time", "時刻") and (day := columns.get("date") or columns.get("日付")):
        implied["date"] = day
    if time == "ds" and {"uniqueid", "y"} <= columns.keys():  # Nixtla's series of counts
        implied |= {"item": columns["uniqueid"], "weight": columns["y"]}
    if "title" in columns and text == "selftext" and "text" not in named:  # a Reddit post, which may have no body
        implied["heading"] = columns["title"]
    if not {*roles, *implied} & {"item", "text"}:  # the last resorts: headlines, and the events of GA4 and Snowplow
        implied |= {role: columns[name] for role, name in (("text", "title"), ("item", "eventname")) if name in columns}
    return implied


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
