"""HTML, Markdown, chat and terminal codes to the text that a reader would see.

A `<` that opens no tag, as in `a < b` or `vector<int>`, stays.
"""

import html
import re
from functools import lru_cache
from html.entities import html5

import pyarrow as pa
import pyarrow.compute as pc

_INLINE = "span|b|i|u|s|em|strong|small|big|mark|font|abbr|del|ins|sub|sup|tt|wbr"  # these may stand inside a word
_BLOCKS = (
    "a|p|br|hr|div|pre|code|blockquote|q|cite|ul|ol|li|dl|dt|dd|h[1-6]|img|table|thead|tbody|tr|td|th|html|head|body"
    "|title|article|section|header|footer|nav|main|aside|figure|figcaption|center|details|summary|ruby|rt|rp"
)
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)"""
_ATTRIBUTES = rf"{_ATTRIBUTE}(?:{_ATTRIBUTE}|\s+[\w:-]+)*"  # the first has a value, so `a<b and c>d` is no tag
_ESCAPE = r"(?:\x1b|\\(?:033|x1[bB]|u001[bB]|e)|#033)"  # as it is, and as programs and syslog spell it out
_TARGET = r"""\((?:[^()\s]|\([^()\s]*\))+(?: "[^"]*")?\)"""  # of a link in Markdown

# Each pattern with its replacement, in the syntax that RE2 and `re` share.
_TAGS = [
    (rf"{_ESCAPE}(?:\[[0-9;:?]*[A-Za-z]|\(B)", ""),
    (r"<@[!&]?\w+(?:\|[^<>]*)?>|\[~[\w:.-]+\]", "@_"),  # a user's id becomes a mention, which is masked and no term
    (r"<#\w+\|([^<>]+)>|<(?:https?|mailto):[^\s<>|]+\|([^<>]+)>", r"\1\2"),  # a channel or a link, by its name
    (rf"<#\w+\|?>|<![a-z]+(?:[\^|][^<>]*)?>|<a?:\w+:\d+>|<t:\d+(?::\w)?>|!\[[^\[\]]*\]{_TARGET}", " "),
    (rf"\[([^\[\]]*)\]{_TARGET}", r"\1"),
    (r"(^|[^\w:])(?::[a-z0-9_+-]+: *)+\B|:[a-z]+(?:_[a-z0-9]+)+:\B", r"\1 "),  # emoji codes, but not std::map::find
    (rf"(?i)</?(?:{_INLINE})(?:{_ATTRIBUTES})?\s*/?>", ""),
    (
        r"(?is)<!--.*?-->|<script\b[^<>]*>.*?</script>|<style\b[^<>]*>.*?</style>|<!doctype[^<>]*>|<!\[CDATA\[|\]\]>"
        rf"|<(?:{_BLOCKS})\s*/?>|</[a-z][\w:-]*>|<[a-z][\w:-]*(?:{_ATTRIBUTES}\s*/?|\s*/)>"
        rf"""|<(?:{_BLOCKS}|{_INLINE})\s+[\w:-]+=["'][^<>]*$""",  # a tag that the end of the text cuts short
        " ",
    ),
]
_AMPERSAND = re.compile("&(?:amp;)+")  # feeds often escape twice
_ENTITY = re.compile("&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")


def strip_markup(text: str) -> str:
    """`text` without tags and codes, and with its entities decoded."""
    if re.search(r"[<\[]|:\w", text):
        for pattern, replacement in _TAGS:
            text = re.sub(pattern, replacement, text, flags=re.ASCII)
    return decode_entities(text)


def strip_tags(texts: pa.Array) -> pa.Array:
    for pattern, replacement in _TAGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def decode_entities(text: str) -> str:
    return _ENTITY.sub(lambda found: _decode(found[0]), _AMPERSAND.sub("&", text))


@lru_cache(1024)
def _decode(entity: str) -> str:
    return html.unescape(entity) if entity[1] == "#" else html5.get(entity[1:], entity)
