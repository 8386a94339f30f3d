"""What a column's name says of the values under it. The names themselves are in names.toml."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from streamhawkes.events.columns.items import Fold

Column = tuple[str, ...]  # a name, followed by the names that lead into it where it is nested

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
FOUND_BY_NAME = tuple(_TABLE["usual"])
GONE: list[str] = _TABLE["values"]["gone"]


@cache
def _pattern(section: str, kind: str) -> re.Pattern[str]:
    """Any of a list's patterns. The one that matched is the group named `at` and its place."""
    words = {name: f"({'|'.join(listed.split())})" for name, listed in _TABLE["words"].items()}
    patterns = _TABLE[section].get(kind, "(?!)").format_map(words).split()
    return re.compile("|".join(f"(?P<at{place}>{pattern})" for place, pattern in enumerate(patterns)))


def _place(section: str, kind: str, name: str) -> int | None:
    match = _pattern(section, kind).fullmatch(name)
    return int(str(match.lastgroup).removeprefix("at")) if match else None


def plain(column: Column) -> str:
    """A name without its letter case, punctuation, or a remark in brackets.

    >>> plain(("Created At (UTC)",)), plain(("createdAt",)), plain(("created", "at"))
    ('createdat', 'createdat', 'createdat')
    """
    return re.sub(r"(?<=.)\(.*\)|[\W_]", "", "".join(column)).casefold()


def is_named(kind: str, name: str) -> bool:
    """Whether a name is in one of the lists under [other]."""
    return _place("other", kind, plain((name,))) is not None


def after(kind: str, column: Column) -> Column:
    """A path without the names of one kind at its start."""
    while len(column) > 1 and is_named(kind, column[0]):
        column = column[1:]
    return column


def _untyped(column: Column) -> Column:
    """A path without the types at its end. A table that was flattened has its paths as dotted names."""
    column = tuple(".".join(column).split(".")) if column else ()
    while len(column) > 1 and _place("other", "value_type", column[-1]) is not None:
        column = column[:-1]
    return column


@lru_cache(maxsize=50_000)
def unwrapped(column: Column) -> Column:
    return after("wrapper", _untyped(column))


@lru_cache(maxsize=50_000)
def _rank(kind: str, column: Column) -> tuple[int, int] | None:
    """How usual a column's name is for a role or a list under [other]: the lower the better, and None if not at all."""
    path, inner = _untyped(column), unwrapped(column)
    section = "usual" if kind in FOUND_BY_NAME else "other"
    ways = [(section, path), *((section, path[depth:]) for depth in range(1, len(path) - len(inner) + 1))]
    for way, (section, name) in enumerate(ways + [("weak", inner)] * (len(inner) == 1)):
        if (place := _place(section, kind, plain(name))) is not None:
            return 2 if section == "weak" else min(way, 1), place
    return None


def candidates(kind: str, columns: Iterable[Column]) -> list[Column]:
    """The columns that have one of a role's usual names, or a name in a list under [other], best first."""
    ranks = {column: found for column in columns if (found := _rank(kind, column))}
    return sorted(ranks, key=ranks.__getitem__)


def _words(column: Column) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", "_".join(unwrapped(column))).strip("_").lower()


def is_id(column: Column) -> bool:
    return _words(column).split("_")[-1] == "id"


def usual_fold(column: Column) -> Fold:
    """How the items in a column of this name are folded, unless `--fold` says otherwise.

    >>> [usual_fold((name,)) for name in ("Hashtags", "videoTags", "search_term", "page_url", "tag_id", "etag")]
    ['hashtags', 'tags', 'queries', 'links', 'exact', 'exact']
    """
    words = _words(column)
    folds: list[Fold] = list(_TABLE["folds"])
    return next((fold for fold in folds if re.search(f"(^|_)({_pattern('folds', fold).pattern})$", words)), "exact")
