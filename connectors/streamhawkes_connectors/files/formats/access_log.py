"""A web server's access log, in the common or combined format of Apache and nginx."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.events.chunk import Chunk
from streamhawkes.events.columns.layout import Constants, Layout, find_layout
from streamhawkes.events.columns.values import to_numpy
from streamhawkes.events.fields import Fields

_QUOTED = r'(?:[^"\\]|\\.)*'
_LINE = (
    r"^(?:(?P<host>[^ ]*[^ ,]) )??(?P<client_ip>[^ ,]+)(?:, [^ ]+)* [^ ]+ (?P<login>[^ ]+) "
    r"\[(?P<time>\d\d/\w{3}/\d{4}:[^\]]+)\] "
    rf'"(?:(?P<method>[A-Z]+) (?P<path>(?:[^ "\\]|\\.)+))?{_QUOTED}" (?P<status>\d{{3}}|-) (?P<bytes>\d+|-)'
    rf'(?: "(?P<referrer>{_QUOTED})" "(?P<agent>{_QUOTED})")?'
)
_NAMES = ("time", "path", "client_ip", "login", "host", "method", "status", "bytes", "referrer", "agent")
COLUMNS = tuple((name,) for name in _NAMES)


def is_access_log(lines: list[str]) -> bool:
    filled = [line for line in lines if line.strip()]
    return 2 * sum(bool(re.match(_LINE, line[:10_000])) for line in filled) >= max(len(filled), 1)


class AccessLog:
    """Splits lines into `COLUMNS`. The item is the path, and the user is the client's address."""

    lines = 0  # before the first record

    def __init__(self, fields: Fields, constants: Constants = ()) -> None:
        self.layout: Layout = find_layout(fields, COLUMNS, (("item", ("path",)),), constants)

    def split(self, block: bytes, line: int, is_last: bool) -> tuple[Callable[[], Chunk], int, bytes]:
        """Like `Delimited.split`. A record is always one line, so there is no rest."""
        return partial(self._chunk, block, line), block.count(b"\n"), b""

    def _chunk(self, block: bytes, line: int) -> Chunk:
        texts = pc.split_pattern(pa.array([block.decode(errors="replace")[:-1]]), "\n").flatten()
        rows = np.flatnonzero(to_numpy(pc.not_equal(pc.utf8_trim_whitespace(texts), "")))
        parts = pc.extract_regex(texts.take(rows), _LINE)
        named = dict(zip(parts.type.names, parts.flatten(), strict=True))
        nothing = pa.nulls(len(rows), pa.string())
        columns = {column: _without_dashes(named.get(column[0], nothing)) for column in self.layout.columns}
        damaged = dict.fromkeys(np.flatnonzero(to_numpy(parts.is_null())).tolist(), "not a line of an access log")
        places = (line + rows).tolist()
        return Chunk(columns, places, damaged, lambda some: texts.take(rows[some]).cast(pa.binary()).to_pylist())


def _without_dashes(values: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(values, "-"), None, values)
