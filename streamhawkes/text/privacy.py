"""Texts, titles, queries and links without what reaches a person: addresses, long numbers, and the secrets in links."""

import calendar
import re
import unicodedata
from collections.abc import Callable
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.text.languages.scripts import HANGUL, UNSPACED
from streamhawkes.text.limits import DAY_AND_MONTH_DIGITS, DIGITS_WITH_COMMAS, LONGEST_TEXT, PRIVATE_DIGITS, UNIT_DIGITS
from streamhawkes.text.markup import strip_markup

_LONGEST_MARKUP = 5 * LONGEST_TEXT  # characters
_LONGEST_QUOTE = 60
_NAME = rf"[^\W{UNSPACED}{HANGUL}]"  # a letter of an address; Japanese or Korean may follow it without a space
_BARE_HOST = r"(?<![\w.@-])(?=(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}(?::\d+)?/)"
_LINK = re.compile(rf"(?i)(https?://|\bwww\.|{_BARE_HOST})(?:[^\s/@]*@)?([\w.-]*)([!-~]*)")
_PARAMETERS = re.compile(r"\?[\w.-]+=[!-~]*")
_EMAIL = re.compile(
    rf"([@＠]?){_NAME}(?:{_NAME}|[.+%'-]){{0,63}}(?:[@＠]|%40)(?!\dx\.)(?:(?:{_NAME}|-)+[.．])+(?!\d){_NAME}{{2,}}"
)  # but not `logo@2x.png` or `react@18.2`
_INNER_AT = re.compile(r"[@＠](?<=\S.)|%40")
_MENTION = re.compile(rf"[@＠](?:{_NAME}+|\w+)(?:[.@-]{_NAME}+)*|(?<![\w/])/?u/[\w-]+")
_CONTROLS = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")

# Groups of digits. `text/scanning/numbers.py` has the same rules for terms.
_GAP = r"\s()（）/／\u2010-\u2015－−﹣ー·•・_-"
_GROUPS = r"[+＋(（]?\d+(?:(?:[.．]|[{}]{{1,3}})\d+(?!\d|:\d))*"
_DIGIT = re.compile(r"\d")
_NUMBER = re.compile(_GROUPS.format(_GAP))
_NUMBER_WITH_COMMAS = re.compile(_GROUPS.format(f",，{_GAP}"))
_PUBLIC = re.compile(r"(?i)(\bcve-\d{4}-\d{4,5}\b| \((?:19|20)\d\d\)(?![ -]?\d))")  # a CVE's id, and a work's year
_MAY_BE_PRIVATE = r"[@＠]|%40|[?;][\w.-]+=|\p{Nd}(\P{Nd}{0,3}\p{Nd}){6}"  # for RE2; it spares most strings the rest

# The names of a link's parameters that hold a secret, or say who followed it.
_SECRET = (
    r"[\w.-]*(e-?mail(_?address)?|token|passw(or)?d|secret|signature|credential|session_?id|sessid|api[_-]?key)|"
    r"mail|pwd|pass|otp|jwt|auth|authorization|sig|(tele)?phone([_-]?number)?|tel|mobile_?number|ssn|card_?number"
)
_SECRET_IF_LONG = r"[\w.-]*(code|key|hash)|state|session|sid|ticket|nonce"  # a short value chooses a page: `?code=US`
_SECRET_PARAMETER = re.compile(rf"(?i)(^|[?&;])(({_SECRET})=|({_SECRET_IF_LONG})=[^&]{{20}})|=eyJ[\w-]+\.eyJ")
_CREDENTIALS = re.compile(r"(?i)(?<=://)[^/?#@]*@|;jsessionid=[^/?#]*")

_IN_TIMES = {name.lower() for names in (calendar.month_name, calendar.day_name) for name in names if name}
_IN_TIMES |= {name[:3] for name in _IN_TIMES} | {"t", "z", "am", "pm", "utc", "gmt", "email", "number"}


def mask(text: str) -> str:
    """An example: `text` on one line, without markup, and with addresses, mentions, numbers and links' paths masked.

    Only the first 2,000 characters are kept. The result is plain text, which a page must still escape.

    >>> mask("<p>@ann call 07700 900123 or ann@example.com &amp; see https://example.com/u/ann?key=1</p>")
    '@… call [number] or [email] & see https://example.com/…'
    """
    text = " ".join(_CONTROLS.sub("", strip_markup(text[:_LONGEST_MARKUP])).split())
    if "/" in text or "www." in text.lower():
        text = _LINK.sub(lambda link: link[1] + link[2] + ("/…" if len(link[3]) > 1 else link[3]), text)
    text = _MENTION.sub("@…", _mask_addresses(_PARAMETERS.sub("?…", text)))
    return _mask_numbers(text)[:LONGEST_TEXT]


def mask_contacts(strings: pa.Array) -> pa.Array:
    """Titles or queries with their addresses, long numbers and links' parameters masked, and otherwise as they are.

    >>> mask_contacts(pa.array(["@nasa: call 555-0104", None, "<b> in github.com/html"])).to_pylist()
    ['@nasa: call [number]', None, '<b> in github.com/html']
    """
    return replace_matching(strings, _MAY_BE_PRIVATE, _mask_contacts)


def mask_value(value: object) -> str:
    """A value that could not be read, for an error message. Several words are a text in the wrong column, and go.

    >>> mask_value("13 janvier 2025"), mask_value("Jan 13: jane doe, 555-0104")
    ('13 janvier 2025', 'Jan 13: … …, [number]')
    """
    text = mask(str(value))
    masked, words = re.subn(rf"(?i)(?<![^\W\d])(?!({'|'.join(_IN_TIMES)})(?![^\W\d]))[^\W\d]+", "…", text)
    return (masked if words > 1 else text)[:_LONGEST_QUOTE]


def is_private_parameter(parameter: str) -> bool:
    """Whether a link's `name=value` holds a secret or an address, itself or in a link that is its value."""
    decoded = unquote(parameter)
    return bool(_SECRET_PARAMETER.search(decoded)) or _mask_addresses(decoded) != decoded


def without_credentials(link: str) -> str:
    """A link without its user and password or a session's id, and with any address in it masked."""
    return _mask_addresses(_CREDENTIALS.sub("", link), mention=None)


def replace_matching(strings: pa.Array, pattern: str, change: Callable[[str], str]) -> pa.Array:
    """`change` of each string in which RE2 finds `pattern`. The others cost no Python."""
    chosen = pc.match_substring_regex(strings, pattern).fill_null(False)
    if not chosen.true_count:
        return strings
    return pc.replace_with_mask(
        strings, chosen, pa.array(map(change, strings.filter(chosen).to_pylist()), strings.type)
    )


def _mask_contacts(text: str) -> str:
    return _mask_numbers(_mask_addresses(_PARAMETERS.sub("?…", _CREDENTIALS.sub("", text)), mention=None))


def _mask_addresses(text: str, mention: str | None = "@…") -> str:
    """`@ann@host` is no address but a mention, which becomes `mention`, or stays if that is None."""
    if not _INNER_AT.search(text):
        return text
    return _EMAIL.sub(lambda address: (mention or address[0]) if address[1] else "[email]", text)


def _mask_numbers(text: str) -> str:
    if len(_DIGIT.findall(text)) < PRIVATE_DIGITS:
        return text
    parts = _PUBLIC.split(text)
    parts[::2] = (_NUMBER.sub(_mask_number, _NUMBER_WITH_COMMAS.sub(_mask_list, part)) for part in parts[::2])
    return "".join(parts)


def _mask_list(number: re.Match[str]) -> str:
    """Commas join groups only into a long number, and not if they all part thousands."""
    is_joined = re.search(r"[,，]\D*(?!\d{3}(?!\d))\d", number[0])
    return "[number]" if is_joined and _is_private(number[0], DIGITS_WITH_COMMAS) else number[0]


def _mask_number(number: re.Match[str]) -> str:
    """A short last group that runs into a unit, as in `rtx 4090 1080p`, is not part of one group or a date before."""
    digits = number[0]
    has_unit = re.match("[a-zA-Z]", number.string[number.end() : number.end() + 1])
    if has_unit and (parts := re.fullmatch(rf"(.*\d)\s\d{{1,{UNIT_DIGITS}}}", digits)):
        before = _groups(parts[1])
        digits = parts[1] if len(before) == 1 or _is_date(before) else digits
    return "[number]" + number[0][len(digits) :] if _is_private(digits, PRIVATE_DIGITS) else number[0]


def _is_private(number: str, least_digits: int) -> bool:
    groups = _groups(number)
    return sum(map(len, groups)) >= least_digits and not _is_date(groups)


def _groups(number: str) -> list[str]:
    return re.findall(r"\d+", unicodedata.normalize("NFKC", number))


def _is_date(groups: list[str]) -> bool:
    others = [len(group) for group in groups if not (len(group) == 4 and 1900 <= int(group) < 2100)]
    return max(others, default=0) <= 2 and sum(others) <= DAY_AND_MONTH_DIGITS
