"""The review of an open story: where it began, which topics and keys are its own, and how newsworthy it is."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.stories.bursts import DAY
from streamhawkes.stories.open_story import OpenStory
from streamhawkes.stories.recent import ITEM, Recent
from streamhawkes.stories.sample import Sample
from streamhawkes.stories.scan import WARM, Scanned, noise_bar
from streamhawkes.stories.story import Json

WATCHED = 7.0  # the evidence that makes a story of a watch, in any stream
GROWTH = 1.5  # of a story's events from one review to the next
LATER_RISE = 1.7  # how much further than `RISE` the evidence must grow for a review, once it is well above the bar
LEAD_IN = 0.2  # of a story's newest pace. Slower events before it, and before its alert, are dropped
OWN_TOPIC = 0.6  # the share of a topic's texts that must be in a story for the rest to join it...
TOPIC_RISE = 3.0  # ...if the topic is also this much busier than before, which a hashtag that runs for hours is not
KEY_RISE = 3.0  # likewise for a main key
MAIN_KEYS = 6
MEMBER = 0.15  # how telling a key must be to be listed as a member, where the most telling has 1
MOST_MEMBERS = 50
SECOND = 0.3  # what the evidence of each further main key adds, against the one before
SEVERAL_USERS = 3  # who must have typed a short text for it to be quoted, as it may be a search query
SHORT_TEXTS = 4  # terms a text, in a stream
LIFE = 3 * DAY  # a story ends when it would take this long to get as many events again, or is near its usual...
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

    def review(self, story: OpenStory, stop: int) -> Sample:
        """Bring a story up to date with the events before the row `stop`, and give its newest."""
        rows = story.rows(self._recent, stop)
        if not len(story.earlier.times):
            rows = self._without_lead_in(story, rows)
        topics = self._take_topics(story, rows, stop)
        rows = story.rows(self._recent, stop) if topics else rows
        self._set_pace(story, rows)
        sample = Sample(self._recent, rows)
        if len(sample.hashes):
            self._weigh(story, sample, stop)
        _add_members(story, [{"kind": "topics", "key": topic} for topic in topics] if story.story.members else [])
        return sample

    def _without_lead_in(self, story: OpenStory, rows: Ints) -> Ints:
        """A few stray events often come days before the news."""
        time, weight = self._recent.events.time[rows], self._recent.events.weight[rows]
        half = max(len(rows) // 2, 3)
        if len(rows) > half + 1 and time[-1] > time[-half - 1]:
            pace = LEAD_IN * weight[-half:].sum() / (time[-1] - time[-half - 1])
            latest = min(len(rows) - half, max(time.searchsorted(story.story.alerted or np.inf), 1))
            start = np.argmax((weight[::-1].cumsum()[::-1] - pace * (time[-1] - time))[:latest])
            self._recent.events.story[rows[:start]] = 0
            rows = rows[start:]
        story.first = self._recent.first + int(rows[0])
        story.story.began = float(time[-len(rows)])
        return rows

    def _take_topics(self, story: OpenStory, rows: Ints, stop: int) -> list[int]:
        events, table = self._recent.events, self._state.topics
        start, taken = max(story.first - self._recent.first, 0), []
        for topic, count in zip(
            *map(np.ndarray.tolist, np.unique(events.topic[rows], return_counts=True)), strict=True
        ):
            entry = table[topic % len(table)]
            if topic < 0 or count < 2 or (entry[0] == topic and entry[1]):
                continue
            own = start + np.flatnonzero(events.topic[start:stop] == topic)
            is_busier = count * start >= TOPIC_RISE * np.count_nonzero(events.topic[:start] == topic) * (stop - start)
            if count >= OWN_TOPIC * len(own) and is_busier:
                entry[:] = topic, story.place
                events.story[own[events.story[own] == 0]] = story.number
                taken.append(topic)
        return taken

    def _set_pace(self, story: OpenStory, rows: Ints) -> None:
        """How many events keep it going: twice the usual, or fewer for a busy key that has hardly more than that."""
        stream, place, usual = self._stream, self._state.stories[story.place], story.story.usual
        events = story.earlier.counts.sum() + self._recent.events.weight[rows].sum()
        voices = (
            events
            if not self._recent.events.user[rows[-1]]
            else events * len(rows) / self._recent.events.weight[rows].sum()
        )
        story.story.step = min(float(stream["now"] - stream["before"]), max(self._rules.horizon, DAY))
        age = max(stream["latest"] - story.story.began + story.story.step, 1.0)
        life = max(LIFE, 5 * self._rules.horizon)
        place["events"] = events
        place["review"] = GROWTH * events
        place["gap"] = 1 / (np.clip((usual + voices / age) / 2, 1.25 * usual, 2 * usual) + voices / life)
        lull = QUIET * min(age, DAY) + 2 * story.story.step
        place["patience"] = (PATIENCE + np.sqrt(usual * age)) * place["gap"] + lull

    def _weigh(self, story: OpenStory, sample: Sample, stop: int) -> None:
        """While its evidence grows, its main keys are chosen again. After its peak they stay."""
        slots = self._keys.find(sample.hashes)
        records = self._state.keys[slots]
        share = (np.maximum(records["past"] - sample.voices, 0) + 1) / self._stream["past"]
        rise = np.log(sample.counts / (KEY_RISE * share * (stop - sample.rows[0]) + 0.3))
        own = self._own_evidence(sample, records)
        telling = (sample.counts - 1) * np.maximum(rise, 0)
        if not telling.any() or not sample.has_terms:  # a busy key has not risen that far
            telling = own + 1e-9
        main = np.argsort(-telling, kind="stable")[: MAIN_KEYS if sample.has_terms else MOST_MEMBERS]
        main = main[telling[main] > (0 if sample.has_terms else MEMBER * telling.max())]
        highest = records["evidence"][main].max()
        highest *= LATER_RISE if highest > 2 * noise_bar(self._stream) else 1
        self._state.keys["reviewed"][slots[main]] = np.maximum(records["reviewed"][main], highest)
        evidence = own[main]
        order = np.argsort(-evidence, kind="stable")
        strength = (
            float(evidence[order[:3]] @ SECOND ** np.arange(len(order[:3])))
            if sample.has_terms
            else float(evidence.max())
        )
        is_member = (telling >= MEMBER * telling.max()) & (sample.counts >= 3)
        named = [*main[order][is_member[main[order]]], *np.flatnonzero(is_member & (sample.kinds == ITEM))] or main[:1]
        members = {int(key): member for key in named if (member := sample.member(key, self._min_users))}
        if strength <= story.strength or not members:
            if not sample.has_terms:
                self._set_keys(story, sample, main, np.ones(len(main)))
                _add_members(story, list(members.values()))
            return
        story.strength = strength
        weights = telling[main] / max(telling[main] @ sample.counts[main] / len(sample), 1e-12)
        items = np.flatnonzero((sample.kinds == ITEM) & (own > np.maximum(records["evidence"] / 2, WARM)))
        weights = np.r_[weights * sample.has_terms + (not sample.has_terms), np.ones(len(items))]
        main, places = np.unique(np.r_[main, items][::-1], return_index=True)
        weights = weights[::-1][places]
        order = np.argsort(-telling[main], kind="stable")
        self._set_keys(story, sample, main[order], weights[order])
        story.names, story.topic = sample.names(), sample.topic()
        story.story.evidence = max(story.story.evidence, strength * sample.variety())
        earlier, story.story.members = story.story.members, []
        _add_members(story, [*members.values(), *(each for each in earlier if each["kind"] != "terms")])
        self._newest = sample, [key for key in members if sample.kinds[key] == ITEM], -np.log(share)

    def _own_evidence(self, sample: Sample, records: Records) -> Floats:
        """Each key's evidence, in so far as its window's events are the story's."""
        window = np.arange(len(records)), records["window"]
        first, count = records["first"][window] - self._recent.first, records["count"][window]
        is_beyond = (first < 0) | (sample.is_partial & (first < sample.rows[0]))  # the sample
        share = np.where(is_beyond, sample.counts / len(sample), sample.voices_since(first) / np.maximum(count, 1))
        return np.asarray(records["evidence"] * np.minimum(share, 1))

    def _set_keys(self, story: OpenStory, sample: Sample, main: Ints, weights: Floats) -> None:
        """A key that two stories want goes to the one in which it weighs more."""
        records, old = self._state.keys, self._keys.find(story.keys)
        records["story"][old[(old >= 0) & (records["story"][old] == story.place)]] = 0
        story.keys, story.weights = sample.hashes[main], weights
        slots = self._keys.find(story.keys)
        is_won = (records["story"][slots] == 0) | (records["weight"][slots] < weights)
        records["story"][slots[is_won]] = story.place
        records["weight"][slots[is_won]] = weights[is_won]

    def describe(self, story: OpenStory) -> None:
        """Choose the title and examples of the story whose evidence has just grown. An item's own title is the best."""
        own, (sample, items, rarity) = story.story, self._newest
        if self._rules.has_examples:
            are_short = self._recent.events.stop[sample.rows[-1]] < SHORT_TEXTS * sample.rows[-1]
            headline, examples = sample.quotes(rarity, max(self._min_users, SEVERAL_USERS * are_short))
            own.headline = headline or own.headline
            own.examples = examples or own.examples
        own.headline = next(filter(None, map(sample.item_title, items)), own.headline)


def _add_members(story: OpenStory, members: list[Json]) -> None:
    distinct = {(each["kind"], each["key"]): each for each in story.story.members + members}
    story.story.members = list(distinct.values())[:MOST_MEMBERS]
