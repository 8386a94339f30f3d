"""An engine's questions and answers, whether it works in this process or on a cluster."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, groupby
from operator import itemgetter, methodcaller
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.display import MOST_ROWS, Displayed
from streamhawkes.engine.answers.forecast_table import Duration, ForecastRequest, Model, as_list
from streamhawkes.engine.answers.story_choice import Choice
from streamhawkes.engine.answers.tables import Query, TableSource
from streamhawkes.engine.intake.segments import MOST_SEGMENTS
from streamhawkes.engine.learning import Learning
from streamhawkes.engine.pipeline import Pipeline
from streamhawkes.engine.settings import Settings
from streamhawkes.engine.tally import EVERY_EVENT
from streamhawkes.engine.watches import warn_of_bad_lines
from streamhawkes.errors import InputError, whole_number
from streamhawkes.events import fold_keys, format_duration, parse_duration, parse_time, time_zone
from streamhawkes.events.columns.items import exclusions
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.snapshot import FOUND_KINDS, KINDS, Kind, Snapshot
from streamhawkes.text.folding import entries_of, term_keys

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WARM = 4  # horizons until the engine knows what is usual

Time = float | datetime | str


class BaseEngine(Learning, Displayed):
    def snapshot(
        self,
        at: Time | None = None,
        top: int | None = None,
        segment: str | None = None,
        *,
        min_users: float = 0,
        exclude: Iterable[str] = (),
        kinds: Iterable[Kind] = KINDS,
    ) -> Snapshot:
        """Every key's figures at a time, which is that of the newest event by default and at the earliest.

        `top` keeps each table's first keys by rising score and by forecast, and adds their `history` and `path`. Keys
        with fewer than `min_users` recent users, and those in `exclude` however spelled, are left out before that.
        The tables of other `kinds` are left empty.
        """
        top = None if top is None else whole_number("top", top, 0)
        with self._lock:
            query = self._query(at, segment, exclude)
            now, contents = query.at, self._tables(query).contents(top, min_users, [*map(known_kind, as_list(kinds))])
            return Snapshot(
                at=None if now is None else datetime.fromtimestamp(0, UTC) + timedelta(seconds=now),
                horizon_seconds=self.horizon_seconds,
                segment=segment,
                warming=now is None or now < contents.start + WARM * self.horizon_seconds,
                events=contents.events,
                skipped=self._intake.skipped,
                rejected=self._intake.rejected,
                **contents.tables,
            )

    def lookup(
        self, kind: Kind, key: str | int, at: Time | None = None, segment: str | None = None
    ) -> dict[str, Any] | None:
        """One key's row, with its `history` and `path`, or None if it is not tracked."""
        with self._lock:
            return self._tables(self._query(at, segment)).rows(kind, self._keys(kind, [key]), curves=True)[0]

    def search(
        self, kind: Kind, text: str, limit: int = 20, at: Time | None = None, segment: str | None = None,
        exclude: Iterable[str] = (),
    ) -> pa.Table:  # fmt: skip
        """The keys whose name, title or words hold each word of `text`: the best matches first, then by forecast."""
        with self._lock:
            tables = self._tables(self._query(at, segment, exclude))
            return tables.search(known_kind(kind), text, whole_number("limit", limit, 0))

    def forecast(
        self,
        keys: str | int | Iterable[str | int],
        ahead: Duration | Iterable[Duration],
        *,
        kind: Kind | Literal["stories"] = "items",
        at: Time | None = None,
        segment: str | None = None,
        quantiles: Iterable[float] = (0.05, 0.5, 0.95),
        reach: float | None = None,
        model: Model = "learned",
    ) -> pa.Table:
        """The events that each key will get from `at` until each `ahead` later: an eighth of a horizon to 168.

        The table has a row for each key and each `ahead`, in the order given, with the `mean`, the `quantiles`, and
        the `chance` that the key's `count` will be `reach` or more by then. They are null for an untracked key.
        With `model="hawkes"` they come from paths of the Hawkes model alone, drawn by Ogata's thinning.
        The keys of the kind `stories` are their ids, and their forecasts always come from such paths.
        """
        named = [str(key) for key in as_list(keys)]
        request = ForecastRequest.checked(self.horizon_seconds, len(named), ahead, quantiles, reach, model)
        with self._lock:
            query = self._query(at, segment)
            if kind == "stories":
                return request.table(kind, named, self._ask_news(methodcaller("forecast", named, query.at, request)))
            return request.table(kind, named, self._tables(query).forecast(kind, self._keys(kind, named), request))

    def plot(
        self,
        kind: Kind | Literal["alerts"] = "alerts",
        key: str | int | None = None,
        ahead: Duration | None = None,
        segment: str | None = None,
    ) -> "Figure":
        """A figure of the timeline of alerts, or of a key's history and forecast: by default six horizons `ahead`."""
        from streamhawkes.plots import trends  # with matplotlib, which is slow to import

        if kind == "alerts":
            return trends.timeline(self.alerts(), time_zone(self.timezone))
        horizon = self.horizon_seconds
        with self._lock:
            if key is None or (row := self.lookup(kind, key, segment=segment)) is None:
                raise InputError(f"there is no key {key!r} among the {kind}; name one to plot")
            distances = np.linspace(horizon / 8, 6 * horizon if ahead is None else parse_duration(ahead), 48)
            forecasts = self.forecast(key, distances, kind=kind, segment=segment, quantiles=trends.FAN)
            now = datetime.fromtimestamp(self.latest or 0, time_zone(self.timezone))
        return trends.history_and_forecast(row, forecasts, now, horizon)

    def stories(
        self,
        since: Time | None = None,
        until: Time | None = None,
        limit: int | None = 100,
        match: str | None = None,
        segment: str | None = None,
        *,
        at: Time | None = None,
        exclude: Iterable[str] = (),
    ) -> pa.Table:
        """The stories that overlap a span of time, the highest score first. docs/stories.md explains each column.

        `match` is a query, like a watch, that a story's title, examples or members must meet. `at` is the present, if
        the stream has been silent until then. The keys and words in `exclude` are left out, however spelled.
        """
        start, stop = (None if time is None else parse_time(time, self.timezone) for time in (since, until))
        limit = None if limit is None else whole_number("limit", limit, 0)
        with self._lock:
            query = self._query(at, segment, exclude)
            return self._ask_news(methodcaller("table", query, limit, Choice(start, stop, match, self.fold).checked()))

    def story(self, id: str, at: Time | None = None, exclude: Iterable[str] = ()) -> dict[str, Any] | None:
        """One story's row, or None if it is not kept. The id of a merged story gives the survivor."""
        with self._lock:
            row: dict[str, Any] | None = self._ask_news(methodcaller("lookup", id, self._query(at, None, exclude)))
            return row

    def alerts(self, since: Time | None = None) -> pa.Table:
        """The stories that were alerted, oldest first: all of them, or those that were open at or after `since`."""
        with self._lock:
            return self._ask_news(methodcaller("alerts", None if since is None else parse_time(since, self.timezone)))

    def alert_messages(self, after: int = 0) -> list[tuple[int, dict[str, Any]]]:
        """The messages that stories rose, grew or stopped, each with its number, from the one after `after` on."""
        with self._lock:
            return self._ask_news(lambda news: news.alerter.published(after))

    def adopt_alerts(self, rises: Iterable[dict[str, Any]]) -> None:
        """Take over the open alerts that a state of format 1 or 2 kept beside the engine."""
        adopted = list(rises)
        with self._lock:
            latest = self.latest or 0.0
            self._change_each(lambda pipeline: pipeline.news.adopt(adopted, latest))

    @property
    def latest(self) -> float | None:
        """The time of the newest event, in epoch seconds."""
        with self._lock:
            self._learn_all_given()
            return self._intake.latest

    @property
    def segments(self) -> list[str]:
        """The segments that have lists of their own, busiest first."""
        with self._lock:
            self._catch_up()
            return self._ask_each(Pipeline.segments)[0]

    def health(self) -> dict[str, float]:
        """Counters, and how right recent forecasts of five events or more were (NaN until there are any)."""
        with self._lock:
            self._catch_up()
            evicted, refresh_seconds, records = zip(*self._ask_each(Pipeline.health), strict=True)
            judged, covered, events, error = np.sum(records, 0).tolist()
            intake = self._intake
            return {
                "events": intake.events,
                "skipped": intake.skipped,
                "rejected": intake.rejected,
                "late": intake.late,
                "evicted": sum(evicted),
                "unsegmented": intake.segments.unlisted,
                "refresh_seconds": max(refresh_seconds),
                "forecast_error": error / events if events else np.nan,
                "coverage": covered / judged if judged else np.nan,
                "story_coverage": self._ask_news(methodcaller("coverage")),
            }

    def forget(self, kind: Kind, key: str | int | Iterable[str | int]) -> None:
        """Delete the rows of one key or several, and all else that names them, in every segment.

        A term takes with it the terms, queries, tags, titles and examples that hold it. New events start from zero.
        """
        named = [str(each) for each in as_list(key)]
        with self._lock:
            self._catch_up()
            keys = [(kind, each) for each in {*named, *self._keys(kind, named)}]
            if kind == "terms":
                hidden = exclusions(frozenset(each.removeprefix("#") for each in named), self.fold)
                keys += [(kind, each) for each in hidden.keys(kind)]
                keys += chain(*self._ask_each(methodcaller("blocked_keys", hidden)))
                self._change_each(methodcaller("forget_titles", hidden))
            self._forget_keys(keys)

    def forget_user(self, user: str | int) -> None:
        """Delete a user's examples, recent texts, and unlisted queries. Other counts stay, and name no user."""
        hashed = int(hash_strings(pa.array([str(user)]))[0])
        with self._lock:
            self._catch_up()
            self._forget_keys(chain(*self._ask_each(methodcaller("own_queries", hashed))))
            self._change_each(methodcaller("forget_user", hashed))

    def set_watchlist(self, lines: Iterable[str]) -> None:
        """Watch these queries from now on. A watch that stays keeps its counts, and one that goes loses them."""
        with self._lock:
            self._catch_up()
            before = self._settings.alert_settings.watchlist
            self._settings = self._settings.changed({"alert_settings": {"watchlist": lines}})
            self.alert_settings = self.settings()["alert_settings"]
            warn_of_bad_lines(self._settings.alert_settings.watchlist)
            self._forget_watches(before)

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments but the tokenizer, as JSON values."""
        return self._settings.to_dict()

    @staticmethod
    def changed_settings(state: Tree, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The settings of a saved engine with `changes`, or an `InputError` if one cannot be made in place."""
        return Settings.checked(state["settings"]).changed(changes).to_dict()

    def state(self) -> Tree:
        """A copy of all that the engine has learned."""
        with self._lock:
            self._catch_up()
            return {
                "settings": self.settings(),
                "own_tokenizer": bool(self.tokenizer),
                "fold": self.fold,
                "are_totals": self.are_totals,
                "intake": self._intake.state(),
                **self._state(),
            }

    @abstractmethod
    def _tables(self, query: Query) -> TableSource: ...

    @abstractmethod
    def _state(self) -> Tree:
        """That of the pipelines."""

    def _facts(self) -> str:
        return f"horizon {format_duration(self.horizon_seconds)}, {self.health()['events']:,.0f} events"

    def _previews(self) -> dict[str, pa.Table]:
        return self.snapshot(top=MOST_ROWS, kinds=FOUND_KINDS)._previews()

    def _restore(self, tree: Tree) -> None:
        """Take up a saved state, once the pipelines have theirs. Words that have since become stop words go."""
        self.fold = tree["fold"]
        self.are_totals = tree["are_totals"]
        self._intake.restore(tree["intake"])
        stopped = set(self._settings.topic_settings.stop_words) - set(tree["settings"]["topic_settings"]["stop_words"])
        self._forget_keys(("terms", key) for word in stopped for key in term_keys(word))
        self._forget_watches(tree["settings"].get("alert_settings", {}).get("watchlist", ()))

    def _forget_watches(self, lines: Sequence[str]) -> None:
        """Those of an earlier watchlist that are no longer on it."""
        kept = {EVERY_EVENT, *entries_of(self._settings.alert_settings.watchlist)}
        self._forget_keys(("watches", watch) for watch in entries_of(lines) if watch not in kept)

    def _forget_keys(self, keys: Iterable[tuple[Kind, str]]) -> None:
        """Exactly these."""
        for kind, named in groupby(sorted(set(keys)), itemgetter(0)):
            self._change_each(methodcaller("forget", kind, [key for _, key in named]))

    def _keys(self, kind: Kind, keys: Iterable[str | int]) -> list[str]:
        """Keys that a user names, spelled as the parser would have."""
        named = [str(key) for key in keys]
        return fold_keys(named, self.fold) if known_kind(kind) == "items" else named

    def _query(self, at: Time | None, segment: str | None, exclude: Iterable[str] = ()) -> Query:
        """Catch up, and check what is asked. The time is None only while there are no events."""
        self._catch_up()
        if segment is not None and self._intake.segments.is_crowded_out(segment):
            raise InputError(
                f"segment {segment!r} has no lists of its own, as only the busiest {MOST_SEGMENTS} have; "
                "its events count in the overall lists"
            )
        times = [self._intake.latest, None if at is None else parse_time(at, self.timezone)]
        excluded = exclusions(frozenset(map(str, as_list(exclude))), self.fold)
        return Query(max((time for time in times if time is not None), default=None), segment, excluded)


def known_kind(kind: Kind) -> Kind:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    return kind
