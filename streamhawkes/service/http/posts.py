"""The body of a POST, as events in the journal."""

import codecs
import json
import time
from typing import Any

import orjson
from fastapi import HTTPException

from streamhawkes.events import Fields, MessageParser
from streamhawkes.service.runtime.journal import Journal

MAX_BODY_BYTES = 16 << 20
MAX_RECORDS = 100_000
_PROBLEMS_NAMED = 10


def accept(body: bytes, fields: Fields, journal: Journal) -> dict[str, Any]:
    """Journal the events of a JSON array, one object or JSON Lines, and say what became of the records."""
    parser, reasons = MessageParser(fields), dict[int, str]()  # a parser of its own: no client sets another's mapping
    body = body.removeprefix(codecs.BOM_UTF8)
    records = _whole(body)
    lines = {} if records is not None else _lines(body)
    _check_count(len(records or lines))
    if records is None:
        events = parser.parse(list(lines.values()), time.time(), on_reject=reasons.__setitem__)
    else:
        events = parser.parse_records(records, time.time(), on_reject=reasons.__setitem__)
    try:
        journal.append(events)
    except BlockingIOError as error:
        raise HTTPException(429, f"{error.strerror}; send these again later", {"retry-after": "5"}) from error
    except OSError as error:
        raise HTTPException(507, f"the events cannot be stored ({error.strerror}); send them again later") from error
    numbers = list(lines)
    problems = [
        f"{f'line {numbers[row]}' if lines else f'record {row + 1}'}: {reasons[row]}"
        for row in list(reasons)[:_PROBLEMS_NAMED]
    ]
    if not len(events) and (problems or (events.skipped and parser.problem)):
        raise HTTPException(400, f"no record can be used: {problems[0] if problems else parser.problem}")
    return {"accepted": len(events), "skipped": events.skipped, "rejected": events.rejected, "problems": problems}


def _whole(body: bytes) -> list[object] | None:
    """The records of a body that is one JSON value. None stands for JSON Lines."""
    try:
        value = orjson.loads(body)
    except ValueError:
        if not body.lstrip().startswith(b"["):
            return None
        try:
            value = json.loads(body)  # takes the NaN that Python and pandas write
        except RecursionError:
            raise HTTPException(400, "the array is nested too deeply; 1,024 levels are the limit") from None
        except ValueError as error:
            raise HTTPException(400, f"the body starts like a JSON array, and is not one: {error}") from None
    return value if isinstance(value, list) else [value]


def _lines(body: bytes) -> dict[int, bytes]:
    _check_count(body.count(b"\n") // 2)  # before millions of tiny lines become objects
    return {number: line for number, line in enumerate(body.split(b"\n"), 1) if line.strip()}


def _check_count(count: int) -> None:
    if count > MAX_RECORDS:
        raise HTTPException(413, f"over {MAX_RECORDS:,} records; send them in several requests")
