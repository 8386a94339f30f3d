"""Finds the stories of one list of events: the whole stream, a segment, or the matches of the watches.

`scan` counts each event, and stops where a key is bursting or a story has grown. The key then joins the open story that
its events fit, or opens one. A *review* of a story takes in the topics that are mostly its own, and sets the main keys
by which `scan` knows its next events. Each decision rests on earlier events alone, so batches change nothing.
"""

from collections.abc import Callable, Collection
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.stories import bursts
from streamhawkes.stories.archive import Archive
from streamhawkes.stories.bursts import DAY
from streamhawkes.stories.open_story import OpenStory
from streamhawkes.stories.recent import KEY_KINDS, Recent, Rows
from streamhawkes.stories.recurrence import Recurrence
from streamhawkes.stories.review import GROWTH, Reviewer, Rules
from streamhawkes.stories.sample import Sample
from streamhawkes.stories.scan import BY_TIME, DUE, GROWN, LEAST_BAR, LISTING, OPEN, RISE, Scanned, noise_bar, scan
from streamhawkes.stories.story import Story

MOST_OPEN = 255
MOST_ENDED = 2000  # of the whole stream. A segment keeps a twentieth as many
TOPIC_PLACES = 1024
REACH = (1024, 32_768)  # the fewest and the most events that are looked back over: a sixteenth of the keys tracked
SEGMENT_REACH = 128  # the fewest in a segment, of which there may be hundreds
JOINING = 0.6  # how well a key's events, or a smaller story's, must fit a story to join it
SAME_TOPIC = 0.7  # is added to that fit for each event in the story's commonest topic...
AS_OLD = 20.0  # ...unless that is so many times as old as the burst, as news often starts in an older one's topic
UNUSUAL = 3.0  # times its size on other days, from which a story that comes every day or week is news
TEXT_RISE = 1.03  # in place of `RISE` for a story of texts, whose other keys may add much meanwhile...
LATER_RISE = 2.0  # ...and for any that is well above the bar
TOGETHER = 240.0  # seconds within which items without texts start bursting if they are one story, and no other is open


class Change(NamedTuple):
    """An open story at a review, or at its end."""

    story: OpenStory
    event: int  # the number of the event in the whole stream
    time: float
    events: float
    figures: Callable[[], Story]


class Finder:
    """`changed` hears of each review and each end, and gives the events at which it wants to hear of the story next."""

    def __init__(self, segment: str | None, rules: Rules, changed: Callable[["Finder", Change], float]) -> None:
        self.segment = segment
        self.max_keys = 0  # its owner sets this. The coldest are dropped whenever the recent events are
        self.open: dict[int, OpenStory] = {}  # by place
        self.archive = Archive(MOST_ENDED if segment is None else MOST_ENDED // 20)
        self.recent = Recent()
        self.keys = KeyTable(2**31)
        self.keys.add_column("record", bursts.new_key())
        self.stream = np.zeros(1, bursts.STREAM)
        self.stream["memory"] = max(bursts.MEMORY, 30 * rules.horizon)
        self.labels: list[tuple[Ints, Ints]] | None = None  # if wanted: events that are no longer recent, and stories
        self._places = np.zeros(MOST_OPEN + 1, OPEN)
        self._topics = np.zeros((TOPIC_PLACES, 2), np.int64)
        self._recurrence = Recurrence()
        self._least_reach = REACH[0] if segment is None else SEGMENT_REACH
        self._full = 2 * self._least_reach  # the recent events at which the older ones are dropped
        self._rules = rules
        self._changed = changed

    def learn(self, rows: Rows, are_queries: bool = False) -> None:
        done, size = 0, len(rows.events.time)
        if not self.stream["latest"][0]:
            self.stream["latest"] = rows.events.time[0]
        while done < size:
            stop = min(done + self._full - len(self.recent), size)
            self._learn_piece(rows if stop - done == size else rows.take(slice(done, stop)), are_queries)
            if len(self.recent) == self._full:
                self._drop_oldest()
            done = stop

    def kept(self) -> list[Story]:
        """The ended stories, and the open ones without their counts."""
        return self.archive.stories + [each.story for each in self.open.values()]

    def stories(self, at: float | None = None, are_alerted: bool = False) -> list[Story]:
        """All that are kept, or those whose alerts were sent. One that would end by `at` without events has ended."""

        def is_wanted(story: Story) -> bool:
            return story.alerted is not None and not story.is_repeat if are_alerted else story.evidence > 0

        stories, stream = [*filter(is_wanted, self.archive.stories)], self.stream[0]
        for each in (each for each in self.open.values() if is_wanted(each.story)):
            stories.append(each.figures(self.recent, len(self.recent)))
            if at and BY_TIME * (at - stream["latest"]) > max(self._places["due"][each.place] - stream["clock"], 0):
                stories[-1].stopped = at
        return stories

    def carry(self, story: Story, seconds: float) -> None:
        """Take over a story whose keys are not known. It ends so many `seconds` of silence from now."""
        self.stream["latest"] = max(self.stream["latest"][0], story.last)
        own = self._begin(story, 1, self.recent.first)
        self._set_due(own, self.stream["clock"][0] + BY_TIME * seconds)

    def discard(self, story: OpenStory) -> None:
        """Free a story's place, keys and topics."""
        del self.open[story.place]
        self._count_open()
        self._places[story.place] = 0
        self._topics[np.flatnonzero(self._topics[:, 1] == story.place)] = 0
        records = self.keys.columns["record"]
        slots = self.keys.find(story.keys)
        slots = slots[(slots >= 0) & (records["story"][slots] == story.place)]
        records["story"][slots] = 0
        if story.story.stopped:  # so that a new flare is a new story
            records["count"][slots] = records["evidence"][slots] = 0

    def forget_keys(self, hashes: Hashes) -> None:
        """Delete these keys, and the recent events that have them."""
        self.keys.keep(~np.isin(self.keys.hashes[: self.keys.size], hashes))
        rows = self.recent.events.stop.searchsorted(np.flatnonzero(np.isin(self.recent.keys.hash, hashes)), "right")
        self.recent.erase(np.isin(np.arange(len(self.recent)), rows))

    def state(self) -> Tree:
        return {
            "open": [each.state() for each in self.open.values()],
            "archive": self.archive.state(),
            "recent": self.recent.state(self._rules.has_examples),
            "keys": [self.keys.hashes[: self.keys.size].copy(), self.keys.copy_of("record")],
            "tables": [each.copy() for each in (self.stream, self._places, self._topics)],
            "recurrence": self._recurrence.state(),
            "full": self._full,
        }

    def restore(self, tree: Tree) -> None:
        self.open = {each["place"]: OpenStory.from_state(each) for each in tree["open"]}
        self.archive.restore(tree["archive"])
        self.recent.restore(tree["recent"])
        self.keys.load(tree["keys"][0], {"record": tree["keys"][1]})
        self.stream, self._places, self._topics = (each.copy() for each in tree["tables"])
        self._recurrence.restore(tree["recurrence"])
        self._full = tree["full"]

    def _learn_piece(self, rows: Rows, are_queries: bool) -> None:
        recent, row = self.recent, len(self.recent)
        recent.append(rows)
        slots, _ = self.keys.claim(rows.keys.hash)
        state = Scanned(self.stream, self.keys.columns["record"], self._places, self._topics)
        reviewer = Reviewer(state, self.keys, recent, self._rules, are_queries)
        fixed = recent.first, self._rules.horizon, self._rules.most_needed
        while True:
            row, reason = scan(state, recent.events, recent.keys, slots, row, len(recent), *fixed)
            if row == len(recent):
                return
            if reason == DUE:
                is_due = (self._places["due"] < self.stream["clock"]).tolist()
                for story in [each for each in self.open.values() if is_due[each.place]]:
                    self._end(story, row)
                continue
            number = recent.events.story[row]
            owner = self.open.get(int((self._places["id"] == number).argmax())) if number else None
            if reason != GROWN:
                key = state.keys[reason]
                key["reviewed"] = key["evidence"]
                owner = owner or self._place_key(reason, row, reviewer)
            row += 1
            if owner:
                self._review(owner, reviewer, row)

    def _place_key(self, slot: int, row: int, reviewer: Reviewer) -> OpenStory | None:
        """Give the unclaimed events of a bursting key to the story that they fit, or to a new one."""
        recent, key, own_hash = self.recent, self.keys.columns["record"][slot], self.keys.hashes[slot]
        rows = recent.holding(own_hash, max(key["first"][key["window"]] - recent.first, 0), row + 1)
        free = rows[recent.events.story[rows] == 0]
        sample = Sample(recent, rows)
        own = int(sample.hashes.searchsorted(own_hash))
        if recent.has_terms(rows):
            story = self._fitting(sample, self.open.values()) or self._open(slot, rows, free)
        elif not (member := reviewer.member(sample, own)):
            return None
        else:
            story = self._began_with(recent.events.time[free[0]]) or self._open(slot, rows, free)
            self.stream["stories"] += len(story.keys) > 0
            reviewer.set_keys(story, np.append(story.keys, own_hash), np.append(story.weights, 1.0))
            story.story.add_members([member])
            story.story.headline = story.story.headline or sample.item_title(own)
        recent.events.story[free[free >= story.first - recent.first]] = story.number
        return story

    def _open(self, slot: int, rows: Ints, free: Ints) -> OpenStory:
        """A story for the key whose window has these `rows`, of which some are `free`."""
        recent, stream, key = self.recent, self.stream[0], self.keys.columns["record"][slot]
        first, voices, start = (key[name][key["window"]] for name in ("first", "count", "start"))
        if len(self.open) == MOST_OPEN:
            self._end(min(self.open.values(), key=lambda each: each.story.evidence), int(rows[-1]))
        began = float(recent.events.time[free[0]])
        name = f"{self.segment!r} {self.keys.hashes[slot]} {recent.events.number[rows[-1]]} {began}"
        number = int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1
        usual = (max(key["past"] - voices, 0) + 1) / max(stream["seconds"] - stream["now"] + start, 1)
        story = Story(f"{number:016x}", self.segment, began, usual=float(usual))
        opened = self._begin(story, number, recent.first + int(free[0]))
        if first < recent.first and (missed := round(voices - len(rows))) > 0:  # in a stream too fast to look back over
            since = min(stream["latest"] - stream["now"] + start, began)
            opened.earlier = opened.earlier.plus(np.array([since]), np.array([missed]), opened.earlier.users)
        return opened

    def _review(self, story: OpenStory, reviewer: Reviewer, stop: int) -> None:
        """Of the events before the row `stop`. A new story that is no more than noise gives is dropped at once."""
        is_new, strength = not story.strength, story.strength
        while (sample := reviewer.review(story, stop)) and (other := self._larger_twin(story, sample)):
            story = self._merge(story, other, stop)
            is_new = False
        place, stream = self._places[story.place], self.stream[0]
        if is_new and story.story.evidence < min(LISTING * noise_bar(stream), self._rules.most_needed):
            self.recent.events.story[story.rows(self.recent, stop)] = 0
            self.discard(story)
            return
        if is_new and story.story.members:
            [slot], kind = self.keys.find(story.keys[:1]), KEY_KINDS.index(story.story.members[0]["kind"])
            bursts.note_story(stream, self.keys.columns["record"][slot], kind)
        highest, rise = reviewer.highest(story), TEXT_RISE if sample else RISE
        place["needed"] = max(place["needed"], highest * (LATER_RISE if highest > 2 * LEAST_BAR else rise))
        is_telling = story.strength != strength or not len(story.earlier.times)  # else only its tail is recent
        if (sample or self._rules.are_watches) and is_telling and place["events"] >= story.describe_at:
            story.describe_at = float(place["events"]) * (GROWTH**2 if story.story.alerted else GROWTH)
            reviewer.describe(story, stop)
        if story.strength != strength:
            self._set_due(story, stream["clock"] + place["patience"])
        if place["events"] < UNUSUAL * self._recurrence.usual_events(story.keys, story.story.began):
            story.story.evidence *= story.story.alerted is not None
        place["review"] = min(place["review"], self._tell(story, stop - 1))

    def _larger_twin(self, story: OpenStory, sample: Sample) -> OpenStory | None:
        events = self._places["events"]
        others = [each for each in self.open.values() if each is not story]
        return self._fitting(sample, [each for each in others if events[each.place] >= events[story.place]])

    def _fitting(self, sample: Sample, stories: Collection[OpenStory]) -> OpenStory | None:
        slots = self.keys.find(sample.hashes)
        places = set(self.keys.columns["record"]["story"][slots[slots >= 0]].tolist())
        names = sample.names()
        topic, now = sample.topic(), self.stream["latest"][0]
        since = now - max(AS_OLD * (now - sample.events.time[0]), DAY / 2)
        fits = {
            each.place: sample.fit(each.keys, each.weights)
            + SAME_TOPIC * sample.share_of(each.topic) * (each.story.began > since)
            for each in stories
            if each.place in places or each.topic == topic >= 0
        }
        tagged = stories if names and names[0].startswith("#") else filter(OpenStory.is_tagged, stories)
        fits |= {each.place: 1.0 for each in tagged if each.shares_a_name(names)}
        best = max(fits, key=fits.__getitem__, default=0)
        return self.open[best] if best and fits[best] >= JOINING else None

    def _began_with(self, began: float) -> OpenStory | None:
        """For an item without texts. The very same time says nothing, as in a table of totals all keys have it."""
        if self._rules.are_watches:
            return None
        near = min(TOGETHER / max(len(self.open), 1), self._rules.horizon / 8)
        return next((s for s in self.open.values() if not s.terms() and 0 < abs(began - s.story.began) < near), None)

    def _merge(self, story: OpenStory, other: OpenStory, stop: int) -> OpenStory:
        """The one that was alerted first survives, or else the older."""
        survivor, lost = sorted((story, other), key=lambda each: (each.story.alerted or np.inf, each.first))
        lost.story.stopped = float(self.stream["latest"][0])
        survivor.story.merged += [lost.story.id, *lost.story.merged]
        self._tell(lost, stop - 1)
        self.recent.events.story[lost.rows(self.recent, stop)] = survivor.number
        self._topics[self._topics[:, 1] == lost.place, 1] = survivor.place
        survivor.earlier = survivor.earlier.plus(*lost.earlier)
        survivor.first = min(survivor.first, lost.first)
        survivor.strength = 0.0  # so that its main keys are chosen from the events of both
        survivor.story.members = survivor.story.members or lost.story.members
        survivor.story.evidence = max(survivor.story.evidence, lost.story.evidence)
        self.discard(lost)
        return survivor

    def _end(self, story: OpenStory, row: int) -> None:
        story.story.stopped = float(self.stream["latest"][0])
        figures = story.figures(self.recent, row)
        vars(story.story).update(vars(figures))  # in place, as the alerter may have yet to mark it
        self._tell(story, row, figures)
        if story.story.evidence:
            self.archive.add(story.story)
        if len(story.keys):
            self._recurrence.note(story.keys[0], story.story.began, self._places["events"][story.place])
        self.discard(story)

    def _tell(self, story: OpenStory, row: int, known: Story | None = None) -> float:
        """With its events up to and with this `row`, unless its figures are `known`."""
        event, time = int(self.recent.events.number[row]), float(self.stream["latest"][0])
        events, recent = self._places["events"][story.place], self.recent
        return self._changed(self, Change(story, event, time, events, lambda: known or story.figures(recent, row + 1)))

    def _begin(self, story: Story, number: int, first: int) -> OpenStory:
        place = 1 + int(self._places["id"][1:].argmin())
        self._places["id"][place] = number
        self.open[place] = OpenStory(story, number, place, first)
        self._count_open()
        return self.open[place]

    def _count_open(self) -> None:
        self.stream["open"] = len(self.open)
        self.stream["claimed"] = sum(each.story.usual for each in self.open.values())

    def _set_due(self, story: OpenStory, due: float) -> None:
        self._places["due"][story.place] = due
        self.stream["due"] = min(self.stream["due"][0], due)

    def _drop_oldest(self) -> None:
        """Their stories are final now. The coldest keys go too, if there are too many."""
        reach = int(np.clip(self.max_keys // 16, self._least_reach, REACH[1]))
        if (rows := len(self.recent) - reach) > 0:
            self._summarise(rows)
            if self.labels is not None:
                self.labels.append(self.labelled(rows))
            self.recent.drop(rows)
        self._full = 2 * reach
        if self.keys.size > (limit := max(self.max_keys, self._least_reach)):
            records, stream = self.keys.columns["record"][: self.keys.size], self.stream[0]
            past: Floats = records["past"] * np.exp((records["last"] - stream["now"]) / stream["memory"])
            heat = np.where(
                records["story"] > 0, np.inf, past + 10 * records["count"][:, -1] * (records["evidence"] > 0)
            )
            self.keys.keep(heat.argsort(kind="stable").argsort() >= self.keys.size - limit * 3 // 4)

    def _summarise(self, stop: int) -> None:
        """Add the events before the row `stop` to their stories' earlier ones."""
        events = self.recent.events
        rows = np.flatnonzero(events.story[:stop] != 0)
        rows = rows[events.story[rows].argsort(kind="stable")]
        numbers, time, weight, user = events.story[rows], events.time[rows], events.weight[rows], events.user[rows]
        starts, stops = (numbers.searchsorted(self._places["id"], side).tolist() for side in ("left", "right"))
        for place, story in self.open.items():
            if starts[place] < stops[place]:
                own = slice(starts[place], stops[place])
                story.earlier = story.earlier.plus(time[own], weight[own], user[own])

    def labelled(self, stop: int | None = None) -> tuple[Ints, Ints]:
        """The numbers of the recent events that are in a story, and those stories'."""
        rows = np.flatnonzero(self.recent.events.story[:stop])
        return self.recent.events.number[rows], self.recent.events.story[rows]
