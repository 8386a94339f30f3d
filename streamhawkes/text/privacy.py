"""Texts made fit to show: no markup, and nothing that names or reaches a person."""

import re
import unicodedata

from streamhawkes.text.languages.scripts import HANGUL, UNSPACED
from streamhawkes.text.limits import DAY_AND_MONTH_DIGITS, LONGEST_TEXT, PRIVATE_DIGITS
from streamhawkes.text.markup import strip_markup

_LONGEST_MARKUP = 5 * LONGEST_TEXT  # characters
_NAME = rf"[^\W{UNSPACED}{HANGUL}]"  # a letter of an address; Japanese or Korean may follow it without a space
_LINK = re.compile(r"(?i)(https?://|\bwww\.)(?:[^\s/@]*@)?([\w.-]*)([!-~]*)")
_EMAIL = re.compile(rf"([@＠]?){_NAME}(?:{_NAME}|[.+%'-]){{0,63}}[@＠](?:{_NAME}|-)+(?:[.．](?:{_NAME}|-)+)+")
_MENTION = re.compile(rf"[@＠](?:{_NAME}+|\w+)(?:[.@-]{_NAME}+)*|(?<![\w/])/?u/[\w-]+")
# Groups of digits. One that runs into a unit or a time of day, as in `2024 1080p`, is not part of the number before it.
_NUMBER = re.compile(r"[+＋(（]?\d+(?:(?:[.．]|[ ()（）/／－‐‑–−ー_-]{1,3})\d+(?![\da-zA-Z]|:\d))*")
_CONTROLS = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")


def mask(text: str) -> str:
    """`text` on one line, without markup, and with addresses, mentions, long numbers and the paths of links masked.

    Only the first 2,000 characters are kept. The result is plain text, which a page must still escape.

    >>> mask("<p>@ann call 07700 900123 or ann@example.com &amp; see https://example.com/u/ann?key=1</p>")
    '@… call [number] or [email] & see https://example.com/…'
    """
    text = " ".join(_CONTROLS.sub("", strip_markup(text[:_LONGEST_MARKUP])).split())
    text = _LINK.sub(lambda link: link[1] + link[2] + ("/…" if len(link[3]) > 1 else link[3]), text)
    if "@" in text or "＠" in text:
        text = _EMAIL.sub(lambda address: "@…" if address[1] else "[email]", text)  # @ann@host is a mention
    text = _MENTION.sub("@…", text)
    return _NUMBER.sub(lambda number: "[number]" if _is_private(number[0]) else number[0], text)[:LONGEST_TEXT]


def _is_private(number: str) -> bool:
    groups = re.findall(r"\d+", unicodedata.normalize("NFKC", number))
    others = [len(group) for group in groups if not (len(group) == 4 and 1900 <= int(group) < 2100)]
    is_date = max(others, default=0) <= 2 and sum(others) <= DAY_AND_MONTH_DIGITS
    return sum(map(len, groups)) >= PRIVATE_DIGITS and not is_date
