"""A made-up stream from a news site: articles in groups that excite each other, stories, chatter and spam."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.hawkes import thinning
from streamhawkes.hawkes.process import Excitation, Process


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
_BRANCHING = {"own": 0.1, "theme": 0.5, "next theme": 0.06}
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
    process = _process(events / float(_activity(end) - _activity(start)), beat)
    excitation = Excitation(np.zeros(len(THEMES)), np.zeros((len(_THEME_OF), 1)))
    edges = np.linspace(start, end, max(_BEATS, events // _BATCH_EVENTS) + 1)
    breaks = np.array([start + (theme.breaks or 0) * (break_at - start) for theme in THEMES])
    edges = np.union1d(edges, breaks.clip(start, end))
    for first, last in pairwise(edges):
        now = process._replace(baseline=process.baseline * _heights((first - breaks) / beat)[_THEME_OF])
        clock = np.linspace(first, last, 2000)
        active = _activity(clock) - _activity(first)
        times, items = thinning.simulate(now, excitation, active[-1], rng, 20 * _BATCH_EVENTS)
        excitation = _carry(process, excitation, times, items, active[-1])
        if len(times):
            times = np.interp(times, active, clock).round(3).clip(first, last)
            has_spam = (first - start) // beat % _SPAM_BEATS == _SPAM_BEATS - 1
            yield _dress(times, items, events, _SPAM * has_spam, rng)


def _heights(ages: Floats) -> Floats:
    """Each theme's baseline against a steady one's, so many beats after it broke."""
    heights: Floats = np.array([theme.height * _STEADY for theme in THEMES]) * (ages >= 0)
    heights *= np.exp(-ages.clip(0) / [theme.hours for theme in THEMES])
    heights[:_STEADY] = 1
    return heights


def _activity(time: Floats | float) -> Floats:
    """A clock that runs faster in the evening. The process is steady on it."""
    return np.asarray(time + _SWING * _DAY / (2 * np.pi) * np.cos(2 * np.pi * time / _DAY))


def _process(rate: float, beat: float) -> Process:
    """A process whose steady themes have `rate` events a second between them."""
    popularity = 1 / _RANK / np.bincount(_THEME_OF, 1 / _RANK)[_THEME_OF]
    membership = np.eye(len(THEMES))[_THEME_OF]
    next_theme = np.pad(np.roll(np.eye(_STEADY), 1, axis=0), (0, len(THEMES) - _STEADY))
    offspring = _BRANCHING["theme"] * np.eye(len(THEMES)) + _BRANCHING["next theme"] * next_theme
    decay = np.linspace(40, 20, len(THEMES)) / beat
    return Process(
        baseline=popularity * rate * (1 - sum(_BRANCHING.values())) / _STEADY,
        weight=popularity[:, None] * (membership @ offspring) * decay,
        decay=decay,
        membership=membership,
        own=np.full(len(_THEME_OF), _BRANCHING["own"]),
        own_decay=np.array([60 / beat]),
        own_mix=np.ones(1),
    )


def _carry(process: Process, before: Excitation, times: Floats, items: Ints, duration: float) -> Excitation:
    """The excitation at the end of a path."""
    themes = _THEME_OF[items]
    ages = duration - times
    group = np.bincount(themes, np.exp(-process.decay[themes] * ages), len(THEMES))
    own = np.bincount(items, np.exp(-process.own_decay * ages), len(_THEME_OF))
    return Excitation(
        before.group * np.exp(-process.decay * duration) + group,
        before.own * np.exp(-process.own_decay * duration) + own[:, None],
    )


def _dress(times: Floats, items: Ints, events: int, spam: float, rng: np.random.Generator) -> Events:
    """Give each event a title, a user, a language and a comment. Most users keep to one theme; a story draws all."""
    themes = _THEME_OF[items]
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
    """Every sentence, by subject, and where each subject's begin."""
    subjects = [*_WORDS["themes"], _WORDS["chatter"], _WORDS["spam"]]
    own = [[text for pattern in subject[language] for text in _expanded(pattern)] for subject in subjects]
    return pa.array([text for each in own for text in each]), np.cumsum([0, *map(len, own)])


def _expanded(pattern: str) -> list[str]:
    """Each way to make a pattern's choices.

    >>> _expanded("{my|the} cat{|s}")
    ['my cat', 'my cats', 'the cat', 'the cats']
    """
    return ["".join(choice) for choice in product(*(part.split("|") for part in re.split("[{}]", pattern)))]
