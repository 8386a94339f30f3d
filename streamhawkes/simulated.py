"""A made-up stream from a news site: articles in groups that excite each other, stories, chatter and spam."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import cycle, islice, pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.errors import InputError
from streamhawkes.events import Events


class Theme(NamedTuple):
    """simulated.toml holds them, and explains the fields."""

    name: str
    titles: list[str]
    en: list[str]
    ja: list[str]
    breaks: float | None = None
    height: float = 0.0
    hours: float = 1.0


_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
THEMES = [Theme(**each) for each in _WORDS["themes"]]

_STEADY = sum(theme.breaks is None for theme in THEMES)  # the first themes; the others are stories
_THEME_OF = np.repeat(np.arange(len(THEMES)), [len(theme.titles) for theme in THEMES])  # by article
_RANK = np.concatenate([np.arange(1, len(theme.titles) + 1) for theme in THEMES])  # in its theme, by popularity
_BEATS = 168  # in the whole stream; cascades and stories are timed in these, which makes them hours in a week
_BRANCHING, _DELAY = 0.65, 1 / 30  # the events that one sets off, and the beats that each takes on average
_NEXT_THEME = 0.1  # the share of them that a steady theme gives to the next
_DAY, _SWING = 86400.0, 0.6  # activity is this far above its mean at 18:00 UTC, and below it at 06:00
_BATCH_EVENTS = 50_000
_JAPANESE_USERS = 5  # one in so many
_CHATTER = 0.2  # of the comments on steady themes
_SPAM, _SPAM_BEATS, _SPAMMERS = 0.15, 29, 3  # its share of them in one beat of so many, and its accounts


def simulate(
    start: float, end: float, events: int = 100_000, break_at: float | None = None, seed: int = 0
) -> Iterator[Events]:
    """About `events` events between two epoch times, in order, in batches of bounded size.

    The last story, the volcano, breaks at `break_at`; by default, a hundredth of the span before the end.
    """
    if not start < end or events < 1:
        raise InputError("a simulated stream needs a start before its end, and at least one event")
    break_at = end - (end - start) / 100 if break_at is None else break_at
    rng = np.random.default_rng(seed)
    beat = (end - start) / _BEATS
    rate = events * (1 - _BRANCHING) / (end - start) / _activity(np.linspace(start, end, 9999)).mean()
    breaks = np.array([start + (theme.breaks or 0) * (break_at - start) for theme in THEMES])
    edges = np.union1d(np.linspace(start, end, max(_BEATS, events // _BATCH_EVENTS) + 1), breaks.clip(start, end))
    later_times, later_themes = np.zeros(0), np.zeros(0, np.int64)  # set off in earlier batches
    for first, last in pairwise(edges):
        most = rate * _shares((first - breaks) / beat) * (1 + _SWING) * (last - first)
        themes = np.repeat(np.arange(len(THEMES)), rng.poisson(most))
        times = rng.uniform(first, last, len(themes))
        is_kept = rng.uniform(0, 1 + _SWING, len(times)) < _activity(times)
        times, themes = _cascades(times[is_kept], themes[is_kept], _DELAY * beat, rng)
        times, themes = np.r_[later_times, times], np.r_[later_themes, themes]
        due, later = np.split(np.argsort(times), [(times < last).sum()])
        later_times, later_themes = times[later], themes[later]
        if len(due):
            has_spam = (first - start) // beat % _SPAM_BEATS == _SPAM_BEATS - 1
            yield _dress(times[due].round(3).clip(first, last), themes[due], events, _SPAM * has_spam, rng)


def _shares(ages: Floats) -> Floats:
    """Each theme's baseline as a share of the usual stream's, so many beats after it broke."""
    fading = np.exp(-ages.clip(0) / [theme.hours for theme in THEMES]) * (ages >= 0)
    return np.where(np.arange(len(THEMES)) < _STEADY, 1 / _STEADY, fading * [theme.height for theme in THEMES])


def _activity(times: Floats) -> Floats:
    return 1 - _SWING * np.sin(2 * np.pi * times / _DAY)


def _cascades(times: Floats, themes: Ints, delay: float, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Some events and all that they set off: a Hawkes process, drawn a generation at a time."""
    if not len(times):
        return times, themes
    parents = np.repeat(np.arange(len(times)), rng.poisson(_BRANCHING, len(times)))
    own = themes[parents]
    moved = np.where((own < _STEADY) & (rng.random(len(own)) < _NEXT_THEME), (own + 1) % _STEADY, own)
    more_times, more_themes = _cascades(times[parents] + rng.exponential(delay, len(own)), moved, delay, rng)
    return np.r_[times, more_times], np.r_[themes, more_themes]


def _dress(times: Floats, themes: Ints, events: int, spam: float, rng: np.random.Generator) -> Events:
    """Give each event an article, a user, a language and a comment. Most users keep to one theme; a story draws all."""
    popularity = 1 / _RANK / np.bincount(_THEME_OF, 1 / _RANK)[_THEME_OF]  # each theme's sum to 1
    items = popularity.cumsum()[:-1].searchsorted(themes + rng.random(len(themes)))
    is_steady = themes < _STEADY
    favourite = np.where(is_steady & (rng.random(len(items)) < 0.8), themes, rng.integers(_STEADY, size=len(items)))
    readers = _SPAMMERS + (rng.random(len(items)) ** 2 * max(events // (10 * _STEADY), 50)).astype(np.int64)
    chance = np.where(is_steady, rng.random(len(items)), 1)
    is_spam = chance < spam
    readers = np.where(is_spam, readers % _SPAMMERS, readers)
    subjects = np.select([is_spam, chance < spam + _CHATTER], [len(THEMES) + 1, len(THEMES)], themes)
    is_japanese = readers % _JAPANESE_USERS == 1
    users = readers * _STEADY + favourite * ~is_spam
    keys = [f"{THEMES[theme].name}-{rank}" for theme, rank in zip(_THEME_OF, _RANK, strict=True)]
    return Events(
        times,
        item=pa.array(keys).take(items),
        title=pa.array([title for theme in THEMES for title in theme.titles]).take(items),
        text=pc.if_else(is_japanese, _comments("ja", subjects, rng), _comments("en", subjects, rng)),
        user=pc.binary_join_element_wise("user-", pa.array(users).cast(pa.string()), ""),
        segment=pc.if_else(is_japanese, "ja", "en"),
    )


def _comments(language: str, subjects: Ints, rng: np.random.Generator) -> pa.Array:
    """A subject is a theme's number, or the next for chatter, or the one after that for spam. Those have no frame."""
    sentences, starts = _sentences(language)
    before, after = (
        pc.if_else(subjects < len(THEMES), choices.take(rng.integers(len(choices), size=len(subjects))), "")
        for choices in (pa.array(_expanded(_WORDS["frames"][language][side])) for side in ("before", "after"))
    )
    chosen = sentences.take(rng.integers(starts[subjects], starts[subjects + 1]))
    return pc.binary_join_element_wise(before, chosen, after, "")


@cache
def _sentences(language: str) -> tuple[pa.Array, Ints]:
    """Every sentence, by subject, and where each subject's begin. A subject's patterns get equal room."""
    subjects = [*_WORDS["themes"], _WORDS["chatter"], _WORDS["spam"]]
    patterns = [[_expanded(pattern) for pattern in subject[language]] for subject in subjects]
    own = [[text for each in its for text in islice(cycle(each), max(map(len, its)))] for its in patterns]
    return pa.array([text for each in own for text in each]), np.cumsum([0, *map(len, own)])


def _expanded(pattern: str) -> list[str]:
    """Each way to make a pattern's choices.

    >>> _expanded("{my|the} cat{|s}")
    ['my cat', 'my cats', 'the cat', 'the cats']
    """
    return ["".join(choice) for choice in product(*(part.split("|") for part in re.split("[{}]", pattern)))]
