"""Items as people mean them: the spellings of one tag, query or link become one key, and ids stay exact."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.events.columns.values import (
    Strings,
    Values,
    as_key,
    as_keys,
    distinct_lists,
    empty_to_null,
    holds_list,
    matches,
    to_numpy,
)
from streamhawkes.text.folding import Exclusions, fold_column
from streamhawkes.text.privacy import is_private_parameter, mask_contacts, replace_matching, without_credentials

Fold = Literal["exact", "hashtags", "tags", "queries", "links"]
FOLDS: tuple[Fold, ...] = get_args(Fold)

# What lies between the tags in one cell. Only a hashtag cannot hold a space, and `c#` is a tag.
_BETWEEN = {"hashtags": r"[|,;、，\s\pZ#＃]+", "tags": r"[|,;、，]|><|[\s\pZ][#＃]"}
_AROUND = r"""^[\s\[{<'"]+|[\s\]}>'"]+$"""  # of a tag in a list that was written out: ['a', 'b'], {a,b} or <a><b>

_TRACKING = (
    r"utm_\w*|fbclid|gclid|gclsrc|dclid|[gw]braid|gad_source|gad_campaignid|srsltid|_ga|_gl|msclkid|yclid|twclid|"
    r"ttclid|li_fat_id|igshid|igsh|mibextid|mc_[ce]id|mkt_tok|_hsenc|_hsmi|ref_src|(pk|mtm)_(campaign|source|medium)"
)
_IS_TRACKING = re.compile(f"({_TRACKING})(=.*)?|", re.IGNORECASE | re.DOTALL)
_LINK = re.compile(
    r"(?P<site>[a-z][a-z0-9+.-]*://[^/?#]*|(?=/)|[\w-]+(\.[\w-]+)+(?=[/?#]))(?P<page>[^#]*)(?P<fragment>#.*)?",
    re.IGNORECASE | re.DOTALL,
)
_UNFOLDED_LINK = r"[?#@;]|%40|://[^/]*([^a-z0-9./-]|$)|^[^/]*[A-Z]"  # the others cost no Python


def as_items(values: Values, fold: Fold) -> Strings:
    """Like `as_keys`, with each key folded. A cell of several tags becomes a list; a list's entries stay whole."""
    keys, unusable = as_keys(values)
    if fold == "exact" or keys.null_count == len(keys):
        return Strings(keys, unusable)
    if not pa.types.is_list(keys.type):
        coded = keys.dictionary_encode()
        folded = _fold_cells(coded.dictionary, fold)
        return Strings(keys if folded.equals(coded.dictionary) else folded.take(coded.indices), unusable)
    rows, entries = to_numpy(keys.value_parent_indices()), keys.flatten()
    if fold in _BETWEEN:
        parts = _split(entries, fold, ~holds_list(values)[rows])
        rows, entries = rows[to_numpy(parts.value_parent_indices())], parts.flatten()
    coded = entries.dictionary_encode()
    return Strings(distinct_lists(_fold(coded.dictionary, fold).take(coded.indices), rows, len(keys)), unusable)


def fold_keys(keys: Sequence[object], fold: Fold | None) -> list[str]:
    """The keys under which items are counted. One of which nothing is left becomes the empty string.

    >>> fold_keys(["#SnowDay", 7], "hashtags"), fold_keys(["https://Example.org/a?utm_source=x#top"], "links")
    (['snowday', '7'], ['https://example.org/a'])
    """
    strings = as_key(list(keys)).array
    return list((strings if fold in (None, "exact") else _fold(strings, fold)).fill_null("").to_pylist())


@lru_cache(maxsize=8)  # a service passes its whole blocklist with every question
def exclusions(entries: frozenset[str], fold: Fold | None) -> Exclusions:
    """Of entries as they were typed and as items are counted, such as a link without its tracking parameters."""
    return Exclusions([*entries, *fold_keys([*entries], fold)], items_are_words=fold in ("queries", *_BETWEEN))


def _fold_cells(cells: pa.Array, fold: Fold) -> pa.Array:
    if fold not in _BETWEEN:
        return _fold(cells, fold)
    parts = _split(cells, fold, np.ones(len(cells), bool))
    tags = _fold(parts.flatten(), fold)
    return tags if len(tags) == len(cells) else distinct_lists(tags, to_numpy(parts.value_parent_indices()), len(cells))


def _split(cells: pa.Array, fold: Fold, may_split: np.typing.NDArray[np.bool_]) -> pa.Array:
    """The tags in each cell, some of which may be empty."""
    if not may_split.any():
        return pa.ListArray.from_arrays(np.arange(len(cells) + 1, dtype=np.int32), cells)
    bare = pc.replace_substring_regex(cells, r"^[#＃]", "")
    parts = pc.split_pattern(pc.if_else(may_split, pc.replace_substring_regex(bare, _BETWEEN[fold], "\0"), cells), "\0")
    is_written_list = matches(cells, r"""^[\[{<'"].*[\]}>'"]$""") & may_split
    tags = parts.flatten()
    if is_written_list.any():
        inside = is_written_list[to_numpy(parts.value_parent_indices())]
        tags = pc.if_else(inside, pc.replace_substring_regex(tags, _AROUND, ""), tags)
    return pa.ListArray.from_arrays(parts.offsets, tags)


def _fold(keys: pa.Array, fold: Fold) -> pa.Array:
    """Each key folded, and null if nothing is left of it."""
    if fold == "links":
        return replace_matching(keys, _UNFOLDED_LINK, _fold_link)
    words = pc.replace_substring_regex(fold_column(keys), r"\s\s+|[\t-\r]", " ")
    words = mask_contacts(words) if fold == "queries" else pc.utf8_ltrim(words, "# ")
    return empty_to_null(pc.utf8_trim_whitespace(words))


def _fold_link(link: str) -> str:
    """A link without what is private or does not choose the page (RFC 3986, 6.2). Other values, such as `C#`, stay."""
    if not (parts := _LINK.fullmatch(link)):
        return link
    site = parts["site"]
    page = _without_tracking(parts["page"])
    fragment = parts["fragment"] or ""
    if "://" in site:
        site = re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", site.lower())
        page = page if page.startswith("/") else f"/{page}"
    names_a_page = fragment.startswith(("#/", "#!")) and fragment not in ("#/", "#!", "#!/")
    return without_credentials(site + page + (_without_tracking(fragment) if names_a_page else ""))


def _without_tracking(page: str) -> str:
    path, _, query = page.partition("?")
    parameters = re.split("&amp;|&", query)
    kept = [each for each in parameters if not (_IS_TRACKING.fullmatch(each) or is_private_parameter(each))]
    return f"{path}?{'&'.join(kept)}" if kept else path
