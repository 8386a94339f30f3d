"""A story while it goes on: what the finder needs to follow it, and its figures so far."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.stories.recent import Recent
from streamhawkes.stories.story import Story
from streamhawkes.stories.summary import Summary

NAME_LETTERS = 4  # the fewest of a word that a hashtag is taken to spell


@dataclass
class OpenStory:
    story: Story  # its counts and dates are those of `figures`
    number: int  # its id in `Recent`
    place: int  # in the scan's table
    first: int  # the position of its first event
    keys: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))  # its main keys, the most telling first
    weights: Floats = field(default_factory=lambda: np.zeros(0))  # theirs. Its typical event has a sum of 1
    topic: int = -1  # the commonest among its texts
    describe_at: float = 0.0  # the events from which its title is chosen again
    strength: float = 0.0  # the highest evidence of its main keys together
    earlier: Summary = field(default_factory=Summary)  # its events that are no longer recent

    def rows(self, recent: Recent, stop: int) -> Ints:
        start = max(self.first - recent.first, 0)
        return start + np.flatnonzero(recent.events.story[start:stop] == self.number)

    def figures(self, recent: Recent, stop: int) -> Story:
        """A copy of the story, with its events before the row `stop`."""
        rows, events = self.rows(recent, stop), recent.events
        summary = self.earlier.plus(events.time[rows], events.weight[rows], events.user[rows])
        if not len(summary.times):  # it was carried over from an alert
            return replace(self.story)
        return replace(
            self.story,
            began=float(summary.times[0]),
            peak=summary.peak(),
            last=float(summary.times[-1]),
            events=int(summary.counts.sum()),
            users=summary.distinct_users(),
            series=summary.series(),
            points=summary.spaced(self.story.step),
        )

    def terms(self) -> list[str]:
        return [each["key"] for each in self.story.members if each["kind"] == "terms"]

    def is_tagged(self) -> bool:
        return any(str(each["key"]).startswith("#") for each in self.story.members[:1])

    def shares_a_name(self, names: list[str]) -> bool:
        """Whether the leading hashtag of either spells a word of the other, as `#prayforboston` does `boston`."""
        terms = self.terms()
        return any(
            tag.startswith("#") and len(word) >= NAME_LETTERS and word in tag[1:] != word
            for tags, words in ((terms[:1], names), (names[:1], terms))
            for tag in tags
            for word in (each.lstrip("#").removesuffix("s") for each in words)
        )

    def state(self) -> Tree:
        return asdict(self)

    @classmethod
    def from_state(cls, tree: Tree) -> Self:
        fields: Tree = tree | {"story": Story(**tree["story"]), "earlier": Summary(*tree["earlier"])}
        return cls(**fields)
