"""The stories of the whole stream, of each segment and of the watches, and the alerts about them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.alerts.alerter import Alerter
from streamhawkes.alerts.message import as_table
from streamhawkes.engine.answers.forecast_table import ForecastRequest
from streamhawkes.engine.answers.story_choice import Choice
from streamhawkes.engine.answers.tables import Query
from streamhawkes.engine.key_batch import KeyBatch, key_hashes
from streamhawkes.engine.settings import Settings
from streamhawkes.engine.tally import EVERY_EVENT
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.stories import outlook
from streamhawkes.stories.finder import Finder
from streamhawkes.stories.originality import Originality
from streamhawkes.stories.recent import KEY_KINDS
from streamhawkes.stories.review import Rules
from streamhawkes.stories.story import STORIES, Json, Story
from streamhawkes.stories.voices import Voices, salted
from streamhawkes.text.folding import Exclusions, entries_of
from streamhawkes.topics.online.words import stems_of


class News:
    """It needs every key of an event, so on a cluster the worker that finds the topics has the only one in use."""

    def __init__(self, settings: Settings) -> None:
        self.alerter = Alerter(settings.alert_settings, settings.horizon)
        self._settings = settings
        self._rules = Rules(settings.horizon, settings.topic_settings.examples, settings.query_min_users)
        self.originality = Originality()
        self._voices = Voices()
        self.whole = self._finder(None)
        self._watches = Finder(None, self._rules._replace(are_watches=True), self.alerter.consider)
        self._segments: dict[str, Finder] = {}
        self.whole.max_keys = self._watches.max_keys = settings.max_keys

    def learn(self, batch: KeyBatch) -> None:
        """The batch has its topics."""
        settings, occurrences = self._settings.alert_settings, batch.occurrences
        written = {} if batch.private else occurrences  # a query is never a copy
        originality = self.originality.learn(batch.first, len(batch.time), written.get("terms"), written.get("topics"))
        if not settings.kinds:
            return
        rows = self._voices.rows(
            batch.first, batch.time, batch.user, batch.weight, batch.text, originality, occurrences
        )
        self.whole.learn(rows, bool(batch.typed))
        if batch.watchlist:
            matches = occurrences["watches"]
            if EVERY_EVENT not in entries_of(batch.watchlist):
                matches = matches[np.flatnonzero(matches.key != key_hashes("watches", [EVERY_EVENT])[0])]
            self._watches.learn(self._voices.watched(rows, matches), batch.private)
        if batch.segments and (settings.in_segments or settings.segments):
            for name in batch.segments.changes.dropped:
                self._segments.pop(name, None)
            for name, own in batch.segments.rows.items():
                finder = self._segments[name] = self._segments.get(name) or self._finder(name)
                finder.max_keys = batch.segments.changes.division.keys_of(name, self._settings.max_keys)
                finder.learn(rows.take(own), bool(batch.typed))
        self.alerter.release()

    def table(self, query: Query, limit: int | None, choice: Choice) -> pa.Table:
        """The best stories of a list. A watch's story is listed only if it was alerted."""
        at, keeps = query.at or 0.0, choice.test()
        finders = [self.whole, self._watches] if query.segment is None else [self._segments.get(query.segment)]
        found = [(story, each) for each in finders if each for story in each.stories(at, each is self._watches)]
        found.sort(key=lambda each: (-each[0].score, each[0].began))
        shown = ((story.without(query.exclude), finder) for story, finder in found)
        rows = (self._row(story, finder, at) for story, finder in shown if story and keeps(story))
        return pa.Table.from_pylist(list(islice(rows, limit)), STORIES)

    def lookup(self, story_id: str, query: Query) -> Json | None:
        [(story, finder)] = self._find([story_id], at := query.at or 0.0)
        return self._row(shown, finder, at) if story and (shown := story.without(query.exclude)) else None

    def forecast(self, ids: Sequence[str], at: float, request: ForecastRequest) -> Forecasts:
        forecasts = request.unknown(len(ids))
        for place, (story, finder) in enumerate(self._find(ids, at)):
            if story:
                own = outlook.forecasts(story, at, finder.archive.prior(), *request[:3])
                for figure, values in zip(forecasts, own, strict=True):
                    figure[place] = values[:-1]
        return forecasts

    def alerts(self, since: float | None) -> pa.Table:
        """The stories that were alerted, oldest first, but for those that stopped before `since`."""
        stories = [story for finder in self._finders() for story in finder.stories(are_alerted=True)]
        stories = [each for each in stories if since is None or each.stopped is None or each.last >= since]
        return as_table(sorted(stories, key=lambda story: (story.alerted, story.id)))

    def coverage(self) -> float:
        return self.whole.archive.coverage()

    def keep_labels(self) -> None:
        """From now on, remember each event's story until `drop_labels`."""
        self.whole.labels = self.whole.labels or []

    def labels(self, numbers: Ints) -> pa.Array:
        """The id of the story of the whole stream that each of these events is in, or null."""
        finder = self.whole
        labelled, stories = map(np.concatenate, zip(*(finder.labels or ()), finder.labelled(), strict=True))
        distinct, places = np.unique(stories, return_inverse=True)
        survivors = {each: story.id for story in finder.kept() if story.evidence for each in (story.id, *story.merged)}
        ids = pa.array([survivors.get(each) for each in map("{:016x}".format, distinct.tolist())], pa.string())
        return ids.take(places).take(pc.index_in(numbers, pa.array(labelled)))

    def drop_labels(self, last: int) -> None:
        self.whole.labels = [each for each in self.whole.labels or () if each[0].max(initial=-1) > last]

    def adopt(self, rises: Iterable[Json], latest: float) -> None:
        """Take over open alerts, each with its `id`, `kind`, `key` and the time at which it `started`."""
        known = {story.id for story in self.whole.kept()}
        for rise in (rise for rise in rises if rise["id"] not in known):
            lead, at = {"kind": rise["kind"], "key": rise["key"]}, rise["started"]
            self._carry(Story(rise["id"], None, at, at, max(at, latest), members=[lead], alerted=at, lead=lead))

    def forget(self, kind: str, keys: Sequence[str]) -> None:
        """Delete the stories that these keys lead, and take the keys out of the others."""
        gone = {(kind, key) for key in keys}

        def without(story: Story) -> Story | None:
            members = [each for each in story.members if (each["kind"], str(each["key"])) not in gone]
            return replace(story, members=members) if (story.lead or story.members[0]) in members else None

        self._revise(without)
        if kind in KEY_KINDS:
            names = pa.array(keys, pa.string())
            hashes = stems_of(names, hash_strings(names))[0] if kind == "terms" else hash_strings(names)
            for finder in self._finders():
                finder.forget_keys(salted(hashes, KEY_KINDS.index(kind)))

    def forget_words(self, hidden: Exclusions) -> None:
        """Delete the titles, examples and recent texts that hold these words."""
        from streamhawkes.text.matching import occur_in_column

        self._revise(lambda story: story.without(hidden))
        for finder in self._finders():
            finder.recent.erase_where(lambda texts: occur_in_column(hidden, texts.cast(pa.large_string())))

    def forget_user(self, user: int) -> None:
        self._revise(lambda story: story.without_quotes(lambda quote: quote["user"] == user))
        for finder in self._finders():
            finder.recent.erase(finder.recent.events.user == np.uint64(user))
            for story in finder.open.values():
                story.earlier = story.earlier._replace(
                    users=story.earlier.users[story.earlier.users != np.uint64(user)]
                )

    def state(self) -> Tree:
        return {
            "alerter": self.alerter.state(),
            "originality": self.originality.state(),
            "voices": self._voices.state(),
            "whole": self.whole.state(),
            "watches": self._watches.state(),
            "segments": [[name, finder.state()] for name, finder in self._segments.items()],
        }

    def restore(self, tree: Tree) -> None:
        """A tree that was made from an older format has only the `alerter`, and the `stories` that it told."""
        self.alerter.restore(tree["alerter"])
        for story in (Story(**each) for each in tree.get("stories", ())):
            self.whole.archive.add(story) if story.stopped else self._carry(story)
        if "whole" in tree:
            self.originality.restore(tree["originality"])
            self._voices.restore(tree["voices"])
            self.whole.restore(tree["whole"])
            self._watches.restore(tree["watches"])
            for name, saved in tree["segments"]:
                self._segments.setdefault(name, self._finder(name)).restore(saved)
        if not self._rules.has_examples:
            self._revise(lambda story: story.without_quotes(lambda quote: not quote.get("is_title")))

    def _finder(self, segment: str | None) -> Finder:
        return Finder(segment, self._rules, self.alerter.consider)

    def _finders(self) -> list[Finder]:
        return [self.whole, self._watches, *self._segments.values()]

    def _find(self, ids: Sequence[str], at: float) -> list[tuple[Story | None, Finder]]:
        wanted = set(ids)
        found: dict[str, tuple[Story | None, Finder]] = {}
        for finder in self._finders():
            if any(not wanted.isdisjoint([story.id, *story.merged]) for story in finder.kept()):
                found |= {each: (story, finder) for story in finder.stories(at) for each in (story.id, *story.merged)}
        return [found.get(each, (None, self.whole)) for each in ids]

    def _row(self, story: Story, finder: Finder, at: float) -> Json:
        if story.stopped or not story.series or not self._settings.alert_settings.figures:
            return story.row() | {"final_size": None}
        return story.row() | {"final_size": outlook.ranges(story, at, finder.archive.prior(), np.zeros(0))[1]}

    def _carry(self, story: Story) -> None:
        self.whole.carry(story, self._settings.horizon)
        self.alerter.adopt(story)

    def _revise(self, revised: Callable[[Story], Story | None]) -> None:
        """Replace each story, also in the messages, or delete it if that gives None."""
        for finder in self._finders():
            finder.archive.stories = [*filter(None, map(revised, finder.archive.stories))]
            for each in [*finder.open.values()]:
                if story := revised(each.story):
                    each.story = story
                else:
                    finder.discard(each)
        self.alerter.revise(revised, {each.story.id for finder in self._finders() for each in finder.open.values()})
