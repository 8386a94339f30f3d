"""Times read by a strptime pattern, with the zone and the year that `strptime` would silently leave out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes.errors import InputError
from streamhawkes.events.columns.values import to_numpy
from streamhawkes.events.times.zones import written_zone

_ZONE_NAME = re.compile(r"[A-Za-z]+(?:/[\w/-]+|[+-]\d\d?(?::?\d\d)?)?|[+-]\d\d(?::?\d\d)?")


def check_pattern(pattern: str, others: Sequence[str]) -> None:
    """Refuse what is no pattern, and one that leaves the year open. `others` are the formats that are no patterns."""
    complete = _with_year(pattern)[1]
    if not _is_pattern(complete):
        raise InputError(
            f"--time-format {pattern!r} is not a pattern such as '%d/%m/%Y %H:%M', nor {', '.join(others)}"
        )
    if not re.search("%[YyGcx]", complete):
        advice = f"put it first, as in '{datetime.now(UTC).year} {pattern}'"
        raise InputError(f"--time-format {pattern!r} has no year; if the times have none either, {advice}")


def _is_pattern(text: str) -> bool:
    dated = text if re.search("%[YyGcx]", text) else f"%Y {text}"  # Python warns of a day without a year
    try:
        datetime.strptime(datetime.fromtimestamp(1e9, UTC).strftime(dated), dated)
    except (ValueError, re.error):
        return False
    return "%" in text


def read_pattern(texts: pa.Array, pattern: str, default: tzinfo) -> NDArray[np.float64]:
    """Epoch seconds, or NaN. A zone counts whether `%Z` stands for it or the pattern spells it out, as in `%SZ`."""
    year, pattern = _with_year(pattern)
    spelled = (written_zone(word, default) for word in re.findall(r"[A-Z]+\b", re.sub("%.", " ", pattern)))
    default = next(filter(None, spelled), default)

    def read_one(text: str) -> float:
        for form, zone in _forms(pattern, text, default):
            with suppress(ValueError):
                time = datetime.strptime(year + text, form)
                if zone := time.tzinfo or zone:
                    return time.replace(tzinfo=zone).timestamp()
        return np.nan

    coded = texts.dictionary_encode(null_encoding="encode")
    seconds = [read_one((text or "").strip()) for text in coded.dictionary.to_pylist()]
    return np.array(seconds, np.float64).take(to_numpy(coded.indices))


def _with_year(pattern: str) -> tuple[str, str]:
    """What to put before each time, and the pattern for both together: `2025 %b %d` gives its year to `Jan 13`."""
    if re.match(r"\d{4} ", pattern) and not re.search("%[YyG]", pattern):
        return pattern[:5], f"%Y {pattern[5:]}"
    return "", pattern


def _forms(pattern: str, text: str, default: tzinfo) -> Iterator[tuple[str, tzinfo | None]]:
    """The pattern with each word of the text in place of `%Z`, for which `strptime` knows only the machine's zones."""
    if "%Z" not in pattern:
        yield pattern, default
        return
    for word in reversed(_ZONE_NAME.findall(text)):
        yield pattern.replace("%Z", word), written_zone(word, default)
