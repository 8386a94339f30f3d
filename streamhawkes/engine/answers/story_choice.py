"""Which stories `Engine.stories` is asked for."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

from streamhawkes.events import Fold, fold_keys
from streamhawkes.stories.story import Story


class Choice(NamedTuple):
    since: float | None
    until: float | None
    match: str | None
    fold: Fold | None  # of the stream's items

    def checked(self) -> Self:
        """Refuse a bad query here, and not in a worker."""
        self.test()
        return self

    def test(self) -> Callable[[Story], bool]:
        if not self.match:
            return self._overlaps
        from streamhawkes.text.queries import QueryMatcher, parse  # with the scanner, which a stream of items is spared

        matcher = QueryMatcher([parse(self.match)], partial(fold_keys, fold=self.fold))

        def matches(story: Story) -> bool:
            items, words = ([m["key"] for m in story.members if m["kind"] == kind] for kind in ("items", "terms"))
            return bool(matcher.meets([story.title, *(each["text"] for each in story.examples), *words], items))

        return lambda story: self._overlaps(story) and matches(story)

    def _overlaps(self, story: Story) -> bool:
        is_over = self.since is not None and story.stopped is not None and story.last < self.since
        return not is_over and (self.until is None or story.began <= self.until)
