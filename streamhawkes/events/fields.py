"""Which column of a source plays which part in an event."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from streamhawkes.errors import InputError

Column = tuple[str, ...]  # a name, followed by the names that lead into it where it is nested

ROLES = ("time", "item", "text", "user", "segment", "title", "weight", "id")
UNUSED = "none"  # named as a role's column, this leaves the role empty

# Best first, and as `_plain` writes them: `Created At`, `createdAt` and `created_at` are one name.
_USUAL = {
    "time": "time timestamp ts datetime createdat eventtime eventtimestamp querytime timeus timems unixtime epoch "
    "publishedat postedat occurredat created createdutc date eventdate 日時 時刻 タイムスタンプ 日付",
    "item": "item items itemid query searchquery searchterm keyword hashtags hashtag tags tag productid product sku "
    "contentid articleid videoid movieid url pageurl page pagepath key クエリ 検索語 キーワード 商品",
    "text": "text fulltext query searchquery searchterm message tweet body content comment クエリ 検索語 本文 テキスト",
    "user": "user userid uid username userscreenname author authorid customerid visitorid anonid ユーザー ユーザーid",
}
USUAL_NAMES = {role: names.split() for role, names in _USUAL.items()}


@dataclass(frozen=True)
class Fields:
    """How records become events. docs/input.md explains each setting.

    A column is given by its name, its number from 1, or a dotted path. The first four are otherwise found by their
    usual names. `where` holds conditions such as "lang=en,ja" and "kind!=bot", all of which a record must meet.
    """

    time: str | None = None
    item: str | None = None
    text: str | None = None
    user: str | None = None
    segment: str | None = None
    title: str | None = None
    weight: str | None = None
    id: str | None = None
    where: str | Sequence[str] = ()
    time_format: str | None = None
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        where = (self.where,) if isinstance(self.where, str) else tuple(self.where or ())
        object.__setattr__(self, "where", where)
        for text in where:
            _split_condition(text)


class Condition(NamedTuple):
    column: Column
    values: tuple[str, ...]  # the empty string stands for a missing value
    wanted: bool  # False for `!=`


@dataclass(frozen=True)
class Layout:
    """`Fields` settled against the columns that a source has."""

    roles: dict[str, Column]  # also `date`, for a source that keeps the day apart from the time of day
    conditions: tuple[Condition, ...]
    absent: dict[str, str]  # the names, by option, that were asked for and that the source has not shown
    available: tuple[Column, ...]

    @property
    def columns(self) -> list[Column]:
        """Every column that has to be read, once."""
        return list(dict.fromkeys([*self.roles.values(), *(condition.column for condition in self.conditions)]))

    def __str__(self) -> str:
        shown = [role for role in ("date", *ROLES) if self.roles.get(role) in self.available]
        return ", ".join(f"{role} = {'.'.join(self.roles[role])}" for role in shown)

    def problem(self, *, needs_time: bool = True) -> str | None:
        """Why no events can be read this way, if so."""
        names = ", ".join(".".join(column)[:40] for column in self.available[:40])
        for option, name in self.absent.items():
            return f"--{option} names {name!r}, which is not among the columns {names}"
        if needs_time and "time" not in self.roles:
            return f"no time column among {names}; give its name or number with --time"
        if not self.roles.keys() & {"item", "text"}:
            return f"no item or text column among {names}; give its name or number with --item or --text"
        return None


@lru_cache(maxsize=64)
def find_layout(fields: Fields, available: tuple[Column, ...]) -> Layout:
    """Give each role its column: the one named for it, else the best of its usual names that is still free."""
    absent = {}

    def named(option: str, name: str) -> Column:
        if (column := _find(name, available)) is None:
            absent[option] = name
        return column or tuple(name.split("."))

    names = {role: str(name) for role in ROLES if (name := getattr(fields, role)) is not None}
    roles = {role: named(role, name) for role, name in names.items() if name != UNUSED}
    taken = {column for role, column in roles.items() if role != "title"}
    free = {_plain(column): column for column in reversed(available) if column not in taken}
    for role in USUAL_NAMES.keys() - names.keys():
        if usual := [free[name] for name in USUAL_NAMES[role] if name in free]:
            roles[role] = usual[0]
    if _plain(roles.get("time", ())) in ("time", "時刻") and (day := free.get("date") or free.get("日付")):
        roles["date"] = day
    tests = map(_split_condition, fields.where)
    where = [Condition(named("where", name), values, wanted) for name, values, wanted in tests]
    return Layout(dict(sorted(roles.items())), tuple(where), absent, available)


def may_be_usual(name: str) -> bool:
    """Whether a field of this name, or one inside it, could have a usual name, as `user` and `user.id` do."""
    start = _plain((name,))
    return any(usual.startswith(start) for names in USUAL_NAMES.values() for usual in names)


def _find(name: str, available: Sequence[Column]) -> Column | None:
    exact = (column for column in available if ".".join(column) == name)
    alike = (column for column in available if _plain(column) == _plain((name,)) != "")
    numbered = (column for number, column in enumerate(available, 1) if str(number) == name)
    return next(exact, None) or next(alike, None) or next(numbered, None)


def _plain(column: Column) -> str:
    """A name without its letter case, punctuation, or a remark such as `(UTC)`."""
    return re.sub(r"(?<=.)\(.*\)|[\W_]", "", "".join(column)).casefold()


def _split_condition(text: str) -> tuple[str, tuple[str, ...], bool]:
    if not (match := re.fullmatch(r"\s*([^=]*[^=!\s])\s*(!=|==?)(.*)", text, re.DOTALL)):
        raise InputError(f"--where {text!r} is not a condition; write FIELD=A,B or FIELD!=A,B")
    return match[1], tuple(value.strip() for value in match[3].split(",")), match[2] != "!="
