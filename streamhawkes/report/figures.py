"""Values as a reader wants them, and the templates that show them."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import jinja2

from streamhawkes.events import format_duration

_LISTED = 5  # entries of a list
_LONGEST = 70  # characters of a text
_LONGEST_ALIKE = 300  # and of one that would then read the same as another
_URL_START = re.compile(r"^https?://(www\.)?")


def figure(value: float | None) -> str:
    """Three significant digits, or all that come before the point.

    >>> [figure(value) for value in (None, 7, 0.70312, 12345.6, 0.0000123)]
    ['-', '7', '0.703', '12,346', '1.23e-05']
    """
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cell(column: str, value: Any) -> str:
    """A value of any of the models' tables. Texts are left as they are.

    >>> cell("half_life_seconds", 90.0), cell("members", list("abcdefg"))
    ('1m30s', 'a, b, c, d, e')
    """
    if isinstance(value, list):
        return ", ".join(cell(column, entry) for entry in value[:_LISTED])
    if isinstance(value, str):
        return value
    return format_duration(value) if value is not None and column.endswith("_seconds") else figure(value)


def short_names(texts: Iterable[str]) -> dict[str, str]:
    """Each text without its middle if it is long, since links often differ only at the end. Different texts stay so.

    >>> list(short_names(["tea", "https://www.example.org/" + "news/" * 20 + "floods-in-the-north"]).values())
    ['tea', 'example.org/news/news/news/...s/news/news/news/news/floods-in-the-north']
    """
    short = {text: _without_middle(_URL_START.sub("", text) or text, _LONGEST) for text in texts}
    uses = Counter(short.values())
    return {text: name if uses[name] == 1 else _without_middle(text, _LONGEST_ALIKE) for text, name in short.items()}


def _without_middle(text: str, longest: int) -> str:
    head = longest * 2 // 5 - 1
    return text if len(text) <= longest else f"{text[:head]}...{text[head + 2 - longest :]}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("streamhawkes.report"), autoescape=True, undefined=jinja2.StrictUndefined
)
TEMPLATES.filters |= {"figure": figure, "duration": format_duration}
TEMPLATES.globals["cell"] = cell
