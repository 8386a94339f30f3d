"""The review of an open story: where it began, which topics and keys are its own, and how newsworthy it is."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, lean_kernel
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.stories.bursts import DAY
from streamhawkes.stories.main_keys import main_keys
from streamhawkes.stories.open_story import OpenStory
from streamhawkes.stories.recent import ITEM, Recent, pick
from streamhawkes.stories.sample import MOST_EVENTS, Sample
from streamhawkes.stories.scan import Scanned
from streamhawkes.stories.story import Json

WATCHED = 7.0  # the evidence that makes a story of a watch, in any stream
GROWTH = 1.5  # of a story's events from one review to the next
LEAD_IN = 0.3  # of a story's newest pace. Slower events before it, and before its alert, are dropped
OWN_TOPIC = 0.6  # the share of a topic's texts that must be in a story for the rest to join it
LEAST_VARIETY = 0.25  # so that a thousand people who type the same are still news
SEVERAL_USERS = 3  # who must have typed a short text for it to be quoted, as it may be a search query
SHORT_TEXTS = 4  # terms a text, in a stream
LIFE = 5 * DAY  # a story ends when it would take this long to get as many events again, or is near its usual...
PATIENCE = 3.0  # ...and lacks so many events for that...
QUIET = 0.3  # ...and this share of its age, up to a day, which takes it through a quiet night


class Rules(NamedTuple):
    """What the engine's settings mean for stories."""

    horizon: float  # seconds
    has_examples: bool
    query_min_users: int
    are_watches: bool = False  # whether the keys are watches, each of which has stories of its own

    @property
    def most_needed(self) -> float:
        """The evidence that makes a story in any stream."""
        return WATCHED if self.are_watches else np.inf


class Reviewer:
    def __init__(self, state: Scanned, keys: KeyTable, recent: Recent, rules: Rules, are_queries: bool) -> None:
        self._state = state
        self._stream = state.stream[0]
        self._keys = keys
        self._recent = recent
        self._rules = rules
        self._min_users = rules.query_min_users if are_queries else 0

    def member(self, sample: Sample, key: int) -> Json | None:
        return sample.member(key, self._min_users)

    def review(self, story: OpenStory, stop: int) -> Sample | None:
        """Bring a story up to date with the events before the row `stop`, and give its newest if they have terms."""
        rows = story.rows(self._recent, stop)
        if not len(story.earlier.times):
            rows = self._without_lead_in(story, rows)
        if not self._recent.has_terms(rows):
            self._set_pace(story, rows)
            story.strength = max(story.strength, self.highest(story))
            story.story.evidence = max(story.story.evidence, story.strength)
            return None
        topics = self._take_topics(story, rows, stop)
        rows = story.rows(self._recent, stop) if topics else rows
        self._set_pace(story, rows)
        self._weigh_texts(story, sample := Sample(self._recent, rows), stop)
        if story.story.members:
            story.story.add_members({"kind": "topics", "key": topic} for topic in topics)
        return sample

    def _without_lead_in(self, story: OpenStory, rows: Ints) -> Ints:
        """A few stray events often come days before the news."""
        events = self._recent.events
        if start := _lead_in(events.time[rows], events.weight[rows], story.story.alerted or np.inf, LEAD_IN):
            events.story[rows[:start]] = 0
        story.first = self._recent.first + int(rows[start])
        story.story.began = float(events.time[rows[start]])
        return rows[start:]

    def _take_topics(self, story: OpenStory, rows: Ints, stop: int) -> list[int]:
        events, table = self._recent.events, self._state.topics
        start, taken = max(story.first - self._recent.first, 0), []
        for topic, count in sorted(Counter(events.topic[rows].tolist()).items()):
            entry = table[topic % len(table)]
            if topic < 0 or count < 2 or (entry[0] == topic and entry[1]):
                continue
            own = start + np.flatnonzero(events.topic[start:stop] == topic)
            if count >= OWN_TOPIC * len(own):
                entry[:] = topic, story.place
                events.story[own[events.story[own] == 0]] = story.number
                taken.append(topic)
        return taken

    def _set_pace(self, story: OpenStory, rows: Ints) -> None:
        """How many events keep it going: twice the usual, or fewer for a busy key that has hardly more than that."""
        stream, place, usual = self._stream, self._state.stories[story.place], story.story.usual
        lately = self._recent.events.weight[rows].sum()
        events = story.earlier.counts.sum() + lately
        voices = events * len(rows) / lately if self._recent.events.user[rows[-1]] else events
        story.story.step = min(float(stream["now"] - stream["before"]), max(self._rules.horizon, DAY))
        age = max(stream["latest"] - story.story.began + story.story.step, 1.0)
        life = max(LIFE, 5 * self._rules.horizon)
        place["events"] = events
        place["review"] = GROWTH * events
        place["gap"] = 1 / (min(max((usual + voices / age) / 2, 1.25 * usual), 2 * usual) + voices / life)
        lull = QUIET * min(age, DAY) + 2 * story.story.step
        place["patience"] = (PATIENCE + (usual * age) ** 0.5) * place["gap"] + lull

    def _weigh_texts(self, story: OpenStory, sample: Sample, stop: int) -> None:
        """While its evidence grows, its main keys are chosen again. After its peak they stay."""
        slots = self._keys.find(sample.hashes)
        records = self._state.keys.take(slots)
        main = main_keys(sample, records, self._stream["past"], self._recent.first, stop)
        self._state.keys["reviewed"][slots[main.keys]] = np.maximum(records["reviewed"], records["evidence"])[main.keys]
        if main.strength <= story.strength:
            return
        members = [member for key in main.members.tolist() if (member := self.member(sample, key))]
        if not members:
            return
        self.set_keys(story, sample.hashes[main.keys], main.weights)
        story.strength, story.topic = main.strength, sample.topic()
        story.story.variety = sample.variety()
        story.story.evidence = max(story.story.evidence, main.strength * max(story.story.variety, LEAST_VARIETY))
        others = [each for each in story.story.members if each["kind"] != "terms"]
        story.story.members = []
        story.story.add_members(members + others)

    def highest(self, story: OpenStory) -> float:
        """The evidence of the best of its main keys."""
        evidence = self._state.keys["evidence"]
        return float(max([evidence[slot] for slot in self._keys.find(story.keys).tolist() if slot >= 0], default=0))

    def set_keys(self, story: OpenStory, keys: Hashes, weights: Floats) -> None:
        """A key that two stories want goes to the one in which it weighs more."""
        records, old = self._state.keys, self._keys.find(story.keys)
        records["story"][old[(old >= 0) & (records["story"][old] == story.place)]] = 0
        story.keys, story.weights = keys, weights
        slots = self._keys.find(keys)
        is_won = (slots >= 0) & ((records["story"][slots] == 0) | (records["weight"][slots] < weights))
        records["story"][slots[is_won]] = story.place
        records["weight"][slots[is_won]] = weights[is_won]

    def describe(self, story: OpenStory, stop: int) -> None:
        """Choose a story's title and examples, from events of all its recent life. An item's own title is the best."""
        own, rows = story.story, story.rows(self._recent, stop)
        stride = -(-len(rows) // MOST_EVENTS)
        sample = Sample(self._recent, rows[::stride])
        if self._rules.has_examples:
            events = pick(self._recent.events, slice(max(stop - 10 * MOST_EVENTS, 0), stop))
            sizes = (events.stop - events.start)[events.topic >= 0] - self._rules.are_watches
            are_short = sizes.sum() < SHORT_TEXTS * len(sizes)
            past = self._state.keys["past"][self._keys.find(sample.hashes)]
            rarity = np.log(self._stream["past"] / (np.maximum(past - stride * sample.voices, 0) + 1))
            headline, examples = sample.quotes(rarity, max(self._min_users, SEVERAL_USERS * are_short))
            own.headline = headline or own.headline
            own.examples = examples or own.examples
        items = np.flatnonzero((sample.kinds == ITEM) & np.isin(sample.hashes, story.keys))
        listed = (key for key in items[np.argsort(-sample.counts[items])] if sample.member(key) in own.members)
        own.headline = next(filter(None, map(sample.item_title, listed)), own.headline)


@lean_kernel
def _lead_in(time: Floats, weight: Ints, alerted: float, share: float) -> int:
    """How many first events to drop, so that the rest most exceed a `share` of the newest pace."""
    older = len(time) - max(len(time) // 2, 3)
    if older < 2 or time[-1] <= time[older - 1]:
        return 0
    pace = share * weight[older:].sum() / (time[-1] - time[older - 1])
    best, most, dropped = 0, 0.0, 0
    for row in range(1, older):
        dropped += weight[row - 1]
        gain = pace * (time[row] - time[0]) - dropped
        if time[row] < alerted and gain > most:
            best, most = row, gain
    return best
