"""What a user says of how records become events."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from streamhawkes.errors import InputError
from streamhawkes.events.columns.items import FOLDS, Fold

ROLES = ("time", "item", "text", "user", "segment", "title", "weight", "id")
UNUSED = "none"  # named as a role's column, this leaves the role empty


@dataclass(frozen=True)
class Fields:
    """How records become events. docs/input.md explains each setting.

    A column is given by its name, its number from 1, or a dotted path. The first six are otherwise found by their
    usual names. `where` holds conditions such as "lang=en,ja" and "kind!=bot", all of which a record must meet.
    `fold` says which spellings of an item are one key; without it, the name of the item's column decides.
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
    fold: Fold | None = None

    def __post_init__(self) -> None:
        where = (self.where,) if isinstance(self.where, str) else tuple(self.where or ())
        object.__setattr__(self, "where", where)
        for text in where:
            split_condition(text)
        if self.fold not in (None, *FOLDS):
            raise InputError(f"--fold {self.fold!r} is not one of {', '.join(FOLDS)}")


def as_fields(given: Fields | Mapping[str, Any]) -> Fields:
    """`Fields` from themselves, or from a dict of their arguments."""
    if isinstance(given, Fields):
        return given
    if not isinstance(given, Mapping):
        raise InputError(f"fields are `Fields` or a dict such as {{'time': 'created'}}, not {type(given).__name__}")
    known = Fields.__dataclass_fields__
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{unknown[0]!r} is no field of an event; the dict's keys are among {', '.join(known)}")
    return Fields(**given)


def split_condition(text: str) -> tuple[str, tuple[str, ...], bool]:
    """A condition's field, its values, and whether it keeps the records that have them."""
    if not (match := re.fullmatch(r"\s*([^=]*[^=!\s])\s*(!=|==?)(.*)", text, re.DOTALL)):
        raise InputError(f"--where {text!r} is not a condition; write FIELD=A,B or FIELD!=A,B")
    return match[1], tuple(value.strip() for value in match[3].split(",")), match[2] != "!="
