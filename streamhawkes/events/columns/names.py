"""The names that columns usually have, and what a name says of the values under it."""

import re
from functools import lru_cache

from streamhawkes.events.columns.items import Fold

Column = tuple[str, ...]  # a name, followed by the names that lead into it where it is nested

_POST = "(tweet|post|status|toot|message|comment|review|article)"
_HAPPENING = f"({_POST}|event|order|purchase|transaction|invoice|click|search|log|record|publish(ed)?|creation|rating)"
_DONE = "(sent|received|logged|recorded|collected|submitted|tweeted|viewed|clicked|searched|ordered|purchased)"
_PAGE_IN_GA4 = "eventparamspagelocation(stringvalue)?"

# Patterns for names as `plain` writes them, best first. A nested name is joined: `user.id` is `userid`.
_USUAL = {
    "time": "time timestamp ts datetime createdat eventtime eventtimestamp querytime timeus timems unixtime epoch "
    "publishedat postedat occurredat createdutc created date eventdate 日時 時刻 タイムスタンプ 日付 "
    "derivedtstamp collectortstamp (timestamp|datetime|time)(utc|ms|iso8601|local) indexedat "
    f"{_HAPPENING}(created(at)?|time|timestamp|datetime|date|ts|at)(utc)? (created|published|posted)(on|time|date) "
    f"date(created|published|posted) {_DONE}(at|on) (visit|view|sale|submission)date ds",
    "item": f"item {_PAGE_IN_GA4} items itemid query searchquery searchterm keyword hashtags hashtag tags tag "
    "(entitieshashtags|hashtags|tags)(text|tag|name) entitieshashtags productid product sku contentid articleid "
    "videoid movieid url pageurl page pagepath key クエリ 検索語 キーワード 商品 pagelocation pageurlpath "
    "pagepathandscreenclass itemsitemid linkid request(uri|url|path)",
    "text": "text fulltext query searchquery searchterm message tweet body content comment クエリ 検索語 本文 テキスト "
    f"{_POST}(text|body|content) rawcontent selftext",
    "user": "user domainuserid userpseudoid userid uid username userscreenname author authorid customerid visitorid "
    "anonid ユーザー ユーザーid did author(did|handle|name|username) account(id|acct|username) screenname "
    "anonymousid distinctid remoteaddr clientip",
}
_PATTERNS = {role: [re.compile(name) for name in names.split()] for role, names in _USUAL.items()}
# The last resort, for a name that is not nested. When the user's account was made is not when the event happened.
_ANY_TIME = re.compile(r"(?!user|account|author|profile|customer|member)\w+(created(at)?|timestamp|tstamp|datetime)")
FOUND_BY_NAME = tuple(_USUAL)

# Objects that hold the record itself, as Twitter's `data`, Kafka Connect's `payload` and Bluesky's `commit.record`.
_WRAPPERS = {"data", "payload", "after", "record", "commit", "post", "tweet", "properties", "_source"}

# Patterns for the last words of a name, in lower case and joined by `_`.
_FOLDS: dict[Fold, str] = {
    "hashtags": "(hash_?tags?|ハッシュタグ)(_(text|tag|name|list))?",
    "tags": "tags?(_(text|names?|list))?|keywords|タグ",
    "queries": "(search)?quer(y|ies)(_text)?|search_?(terms?|text|phrase)|keyword|^q|^search|クエリ|検索語|キーワード",
    "links": r"\w*urls?|uri|href|(perma)?links?|referr?er|^path|^page|landing_page|(url|request)_?path|"
    r"page_?(location|path|urlpath)\w*",
}


def plain(column: Column) -> str:
    """A name without its letter case, punctuation, or a remark in brackets.

    >>> plain(("Created At (UTC)",)), plain(("createdAt",)), plain(("created", "at"))
    ('createdat', 'createdat', 'createdat')
    """
    return re.sub(r"(?<=.)\(.*\)|[\W_]", "", "".join(column)).casefold()


def unwrapped(column: Column) -> Column:
    """A path without the wrappers at its start. A table that was flattened has its paths as dotted names."""
    column = tuple(".".join(column).split(".")) if column else ()
    while len(column) > 1 and column[0] in _WRAPPERS:
        column = column[1:]
    return column


@lru_cache(maxsize=50_000)
def rank(role: str, column: Column) -> tuple[bool, int] | None:
    """How usual a column's name is for a role: the lower the better, and None if it is not usual at all."""
    for is_wrapped, name in ((False, plain(column)), (True, plain(unwrapped(column)))):
        for place, pattern in enumerate(_PATTERNS[role]):
            if pattern.fullmatch(name):
                return is_wrapped, place
    if role == "time" and len(unwrapped(column)) == 1 and _ANY_TIME.fullmatch(plain(unwrapped(column))):
        return True, len(_PATTERNS[role])
    return None


def usual_fold(column: Column) -> Fold:
    """How the items in a column of this name are folded, unless `--fold` says otherwise.

    >>> [usual_fold((name,)) for name in ("Hashtags", "videoTags", "search_term", "page_url", "tag_id", "etag")]
    ['hashtags', 'tags', 'queries', 'links', 'exact', 'exact']
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", "_".join(unwrapped(column))).strip("_").lower()
    return next((fold for fold, ends in _FOLDS.items() if re.search(f"(^|_)({ends})$", words)), "exact")
