"""Pages of an API's results: objects that hold a list of records, as Twitter's `data` and Reddit's `data.children`."""

from collections.abc import Iterator, Sequence
from typing import Any

from streamhawkes.events.fields import Fields
from streamhawkes.events.layout import Layout, find_layout
from streamhawkes.events.names import Column
from streamhawkes.events.nesting import Record, is_pairs, record_columns

_SURVEYED = 20  # pages, and records of a list
_DEEPEST = 4  # names in the path to the list
_RESULTS = {"data", "items", "results", "records", "events", "batch", "hits", "children", "feed", "posts", "statuses"}


def find_page_list(fields: Fields, values: Sequence[Any], *, is_whole_file: bool = False) -> Column | None:
    """The path to the list of records in each value, or None if the values are records themselves.

    A value that is a list is a page too, at the empty path. So is a file's only value, unless it is an event.
    """
    lists: dict[Column, list[Record]] = {}
    for value in values[:_SURVEYED]:
        for path, records in _lists(value, ()):
            lists.setdefault(path, []).extend(records)
    if not lists:
        return None
    outer = _layout(fields, [value for value in values[:_SURVEYED] if isinstance(value, dict)])
    usable = [path for path, records in lists.items() if not _layout(fields, records[:_SURVEYED]).problem()]
    if not outer.problem():
        usable = [path for path in usable if path == ("data",)]
    elif is_whole_file:
        usable = usable or list(lists)
    elif "time" in outer.shown:  # an order's lines may have times of their own, and are no page
        usable = [path for path in usable if not path or path[-1] in _RESULTS]
    # Twitter's `includes.tweets` may be longer than its `data`, and is deeper.
    return min(usable, key=lambda path: (len(path), -len(lists[path])), default=None)


def page_records(value: Any, path: Column) -> list[Any]:
    """The records in a page. A page without the list, such as an empty last one, has none."""
    if not isinstance(value, dict | list):
        return [value]
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, list) else [] if value is None else [value]


def _layout(fields: Fields, records: Sequence[Record]) -> Layout:
    return find_layout(fields, record_columns(records))


def _lists(value: Any, path: Column) -> Iterator[tuple[Column, list[Record]]]:
    if isinstance(value, list) and value and not is_pairs(value):
        if records := [entry for entry in value if isinstance(entry, dict)]:
            yield path, records
    elif isinstance(value, dict) and len(path) < _DEEPEST:
        for name, member in value.items():
            yield from _lists(member, (*path, name))
