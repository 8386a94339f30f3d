"""Pages of an API's results: objects that hold a list of records, as Twitter's `data` and Reddit's `data.children`."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from streamhawkes.events.columns.layout import Layout, find_layout
from streamhawkes.events.columns.names import Column, is_named
from streamhawkes.events.columns.nesting import is_pairs, record_columns
from streamhawkes.events.fields import ROLES, Fields

_SURVEYED = 20  # pages, and records of a list
_DEEPEST = 4  # names in the path to the list


class PageList(NamedTuple):
    """Where each page has its records."""

    path: Column  # empty if a page is a list itself
    keeps_path: bool  # the user names fields from the top of the page, as in `--time results.when`

    def records(self, page: Any) -> list[Any]:
        """A page without the list, such as an empty last one, has none. What is no page stands for itself."""
        if not isinstance(page, dict | list):
            return [page]
        for name in self.path:
            page = page.get(name) if isinstance(page, dict) else None
        records = page if isinstance(page, list) else [] if page is None else [page]
        if self.keeps_path:
            return [reduce(lambda inner, name: {name: inner}, reversed(self.path), record) for record in records]
        return records


def find_page_list(fields: Fields, values: Sequence[Any], *, is_whole_file: bool = False) -> PageList | None:
    """None if the values are records themselves. A file's only value is a page, unless it is an event."""
    values = values[:_SURVEYED]
    named = [str(getattr(fields, role)) for role in ROLES]
    lists: dict[PageList, list[Any]] = {}
    for value in values:
        for path in _list_paths(value, ()):
            found = PageList(path, any(name.startswith(f"{'.'.join(path)}.") for name in named))
            lists.setdefault(found, []).extend(found.records(value))
    if not lists:
        return None
    outer = _layout(fields, values)
    usable = [found for found, records in lists.items() if not _layout(fields, records).problem()]
    if not outer.problem():  # an order's lines may have times of their own, and are no page
        usable = [found for found in usable if found.path == ("data",) or _leads_through(found.path, outer)]
    elif is_whole_file:
        usable = usable or list(lists)
    elif "time" in outer.shown:
        usable = [found for found in usable if not found.path or is_named("results", found.path[-1])]
    # Twitter's `includes.tweets` may be longer than its `data`, and is deeper.
    return min(usable, key=lambda found: (len(found.path), -len(lists[found])), default=None)


def _layout(fields: Fields, values: Sequence[Any]) -> Layout:
    return find_layout(fields, record_columns([value for value in values[:_SURVEYED] if isinstance(value, dict)]))


def _leads_through(path: Column, layout: Layout) -> bool:
    return layout.roles["time"][: len(path)] == path


def _list_paths(value: Any, path: Column) -> Iterator[Column]:
    """The paths to lists of objects."""
    if isinstance(value, list) and not is_pairs(value) and any(isinstance(entry, dict) for entry in value):
        yield path
    elif isinstance(value, dict) and len(path) < _DEEPEST:
        for name, member in value.items():
            yield from _list_paths(member, (*path, name))
