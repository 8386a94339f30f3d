"""A made-up stream from a news site: articles in groups that excite each other, and a story that breaks."""

from collections.abc import Iterator
from itertools import pairwise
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
    name: str
    english: str  # its words, commonest first
    japanese: str
    titles: str


THEMES = (
    Theme(
        "football",
        "football goal striker league penalty keeper derby transfer coach stadium",
        "サッカー ゴール 試合 監督 移籍 優勝",
        "Late goal settles the derby|Striker signs for five years|Coach quits after cup exit|The table, explained|"
        "Keeper saves three penalties|開幕戦、逆転で勝利",
    ),
    Theme(
        "cooking",
        "recipe noodles soup oven garlic dinner bake sauce dough curry",
        "レシピ そうめん カレー 弁当 野菜 夕飯",
        "Noodles in ten minutes|The only soup you need|Bread without kneading|A week of curries|"
        "Five uses for garlic|そうめんの簡単レシピ",
    ),
    Theme(
        "space",
        "rocket launch orbit moon telescope astronaut comet lander galaxy eclipse",
        "ロケット 宇宙 衛星 望遠鏡 彗星 探査",
        "Rocket reaches orbit|Lander finds ice on the moon|How to see the comet|A year in orbit|"
        "Telescope spots a far galaxy|探査機が小惑星に到着",
    ),
    Theme(
        "music",
        "album concert guitar singer tour festival tickets chorus band vinyl",
        "ライブ アルバム 新曲 歌手 チケット 音楽",
        "Band announces a last tour|Album of the week|Festival tickets sell out|Vinyl is back again|"
        "Learn guitar at fifty|新曲が初登場一位",
    ),
    Theme(
        "money",
        "prices rates mortgage savings inflation shares pension budget wages tax",
        "金利 株価 物価 年金 税金 貯金",
        "Rates held for a third month|What the budget means for you|Shares close higher|Is your pension enough?|"
        "Wages outpace prices|物価の上昇が一服",
    ),
    Theme(
        "volcano",
        "volcano eruption ash evacuation lava flights island crater alert shelter",
        "噴火 火山 避難 溶岩 欠航 警報",
        "Volcano erupts on Kestrel Island|Ash cloud grounds flights|Evacuation: where to go|Live: the eruption|"
        "Lava nears the harbour|火山が噴火、住民に避難指示",
    ),
)
STORY = len(THEMES) - 1  # the theme that is silent until it breaks

_ARTICLES = 6  # of each theme
_THEME_OF = np.repeat(np.arange(len(THEMES)), _ARTICLES)
_BEATS = 168  # in the whole stream; cascades and the story are timed in these, which makes them hours in a week
_BRANCHING = {"own": 0.15, "theme": 0.4, "next theme": 0.05}
_STORY_SHARE, _STORY_BEATS = 0.5, 24  # its height as a share of the usual stream, and how long it takes to fade
_DAY, _SWING = 86400.0, 0.6  # activity is this far above its mean at 18:00 UTC, and below it at 06:00
_BATCH_EVENTS = 50_000
_JAPANESE_USERS = 5  # one in so many


def simulate(
    start: float, end: float, events: int = 100_000, break_at: float | None = None, seed: int = 0
) -> Iterator[Events]:
    """About `events` events between two epoch times, in order, in batches of bounded size.

    The story breaks at `break_at`; by default, a hundredth of the span before the end.
    """
    if not start < end or events < 1:
        raise InputError("a simulated stream needs a start before its end, and at least one event")
    break_at = end - (end - start) / 100 if break_at is None else break_at
    rng = np.random.default_rng(seed)
    beat = (end - start) / _BEATS
    process = _process(events / float(_activity(end) - _activity(start)), beat)
    excitation = Excitation(np.zeros(len(THEMES)), np.zeros((len(_THEME_OF), 1)))
    edges = np.linspace(start, end, max(_BEATS, events // _BATCH_EVENTS) + 1)
    edges = np.union1d(edges, np.clip(break_at, start, end))
    for first, last in pairwise(edges):
        height = _STORY_SHARE * STORY * np.exp((break_at - first) / (_STORY_BEATS * beat)) if first >= break_at else 0
        now = process._replace(baseline=process.baseline * np.where(_THEME_OF == STORY, height, 1))
        clock = np.linspace(first, last, 2000)
        active = _activity(clock) - _activity(first)
        times, items = thinning.simulate(now, excitation, active[-1], rng, 20 * _BATCH_EVENTS)
        excitation = _carry(process, excitation, times, items, active[-1])
        if len(times):
            yield _dress(np.interp(times, active, clock).round(3).clip(first, last), items, events, rng)


def _activity(time: Floats | float) -> Floats:
    """A clock that runs faster in the evening. The process is steady on it."""
    return np.asarray(time + _SWING * _DAY / (2 * np.pi) * np.cos(2 * np.pi * time / _DAY))


def _process(rate: float, beat: float) -> Process:
    """A process whose themes, without the story, have `rate` events a second between them."""
    popularity = np.tile(1 / np.arange(1, _ARTICLES + 1), len(THEMES))
    popularity /= popularity[:_ARTICLES].sum()
    membership = np.eye(len(THEMES))[_THEME_OF]
    next_theme = np.pad(np.roll(np.eye(STORY), 1, axis=0), (0, 1))
    offspring = _BRANCHING["theme"] * np.eye(len(THEMES)) + _BRANCHING["next theme"] * next_theme
    decay = np.linspace(6, 12, len(THEMES)) / beat
    return Process(
        baseline=popularity * rate * (1 - sum(_BRANCHING.values())) / STORY,
        weight=popularity[:, None] * (membership @ offspring) * decay,
        decay=decay,
        membership=membership,
        own=np.full(len(_THEME_OF), _BRANCHING["own"]),
        own_decay=np.array([20 / beat]),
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


def _dress(times: Floats, items: Ints, events: int, rng: np.random.Generator) -> Events:
    """Give each event a title, a user, a language and a text. Most users keep to one theme; the story draws all."""
    themes = _THEME_OF[items]
    is_loyal = (themes != STORY) & (rng.random(len(items)) < 0.8)
    favourite = np.where(is_loyal, themes, rng.integers(STORY, size=len(items)))
    readers = (rng.random(len(items)) ** 2 * max(events // (10 * STORY), 50)).astype(np.int64)
    is_japanese = readers % _JAPANESE_USERS == 1
    keys = [f"{theme.name}-{number}" for theme in THEMES for number in range(1, _ARTICLES + 1)]
    english = _texts([theme.english for theme in THEMES], themes, rng)
    japanese = _texts([theme.japanese for theme in THEMES], themes, rng)
    return Events(
        times,
        item=pa.array(keys).take(items),
        title=pa.array([title for theme in THEMES for title in theme.titles.split("|")]).take(items),
        text=pc.if_else(is_japanese, japanese, english),
        user=pc.binary_join_element_wise("user-", pa.array(readers * STORY + favourite).cast(pa.string()), ""),
        segment=pc.if_else(is_japanese, "ja", "en"),
    )


def _texts(vocabularies: list[str], themes: Ints, rng: np.random.Generator) -> pa.Array:
    """Three different words of each event's theme, the earlier ones more often."""
    words = pa.array(" ".join(vocabularies).split())
    size = len(words) // len(vocabularies)
    ranks = np.argsort(rng.exponential(size=(len(themes), size)) * np.arange(1, size + 1))[:, :3]
    return pc.binary_join_element_wise(*(words.take(themes * size + rank) for rank in ranks.T), " ")
