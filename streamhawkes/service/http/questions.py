"""What can be asked of the engine over HTTP: each question's parameters, and how it is answered."""

from abc import abstractmethod
from datetime import datetime
from itertools import islice
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from fastapi import HTTPException
from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field

from streamhawkes.engine.answers.forecast_table import Model
from streamhawkes.service.http.rounding import rounded, trimmed
from streamhawkes.service.http.schemas import ColumnName, Key
from streamhawkes.service.runtime.blocklist import Row
from streamhawkes.service.runtime.predictor import Predictor, View
from streamhawkes.snapshot import ForecastKind, Kind, Ranking, Snapshot, to_json
from streamhawkes.stories.finder import MOST_ENDED
from streamhawkes.text.folding import EXACT, match_quality

MAX_ROWS = 1000

_WITH_COMMAS = BeforeValidator(lambda values: [part.strip() for value in values for part in value.split(",")])
Limit = Annotated[int, Field(ge=1, le=MAX_ROWS, description="The most rows to give.")]
Columns = Annotated[list[ColumnName], _WITH_COMMAS, Field(description="The columns to give beside `key`; else all.")]
Level = Annotated[float, Field(gt=0, lt=1)]
Instant = Annotated[AwareDatetime, BeforeValidator(datetime.fromisoformat)]
At = Annotated[Instant | None, Field(description="A snapshot's `at`, to get the figures of that time.")]


class Question(BaseModel):
    """A query string's parameters."""

    def needs_engine(self, predictor: Predictor, view: View) -> bool:
        """Whether the answer takes more than the view, and so waits for the batch that is being learned."""
        return True

    @abstractmethod
    def answer(self, predictor: Predictor, view: View) -> bytes: ...


class SegmentQuestion(Question):
    segment: str = Field("", description="One of the segments in /v1/status; else the whole stream.")


class AheadQuestion(SegmentQuestion):
    ahead: Annotated[list[str], _WITH_COMMAS] = Field(
        [], max_length=32, description="Durations such as 6h; else one horizon."
    )
    quantiles: Annotated[list[Level], _WITH_COMMAS] = Field([], max_length=20, description="Else 0.05, 0.5 and 0.95.")
    reach: int | None = Field(None, ge=0, le=10**15, description="A count; `chance` is that of having reached it.")
    model: Model | None = Field(None, description="With `hawkes`, Ogata's paths alone; else the learned forecast.")

    def _looks_ahead(self) -> bool:
        return bool(self.ahead or self.quantiles or self.model) or self.reach is not None

    def _forecasts(self, predictor: Predictor, at: float | None, kind: ForecastKind, keys: list[Key]) -> list[Row]:
        options = self.model_dump(include={"segment", "quantiles", "reach", "model"}, exclude_defaults=True)
        return list(map(rounded, predictor.forecast(at, kind, keys, self.ahead, **options)))


class ListQuestion(SegmentQuestion):
    min_users: int = Field(0, ge=0, le=10**9, description="Only keys with so many users in the last horizon.")
    exclude: list[str] = Field([], description="Keys to leave out, with commas or repeated.")

    def _top(self, predictor: Predictor) -> int:
        return predictor.top

    def _fits_view(self, predictor: Predictor) -> bool:
        return not (self.segment or self.min_users or self.exclude) and self._top(predictor) == predictor.top

    def _snapshot(self, predictor: Predictor, view: View) -> Snapshot:
        return view.snapshot if self._fits_view(predictor) else self._new_snapshot(predictor, view.at)

    def _new_snapshot(self, predictor: Predictor, at: float | None) -> Snapshot:
        # A key may itself hold a comma, so each value counts both whole and in parts.
        excluded = {key.strip() for value in self.exclude for key in (value, *value.split(","))} - {""}
        return predictor.snapshot(at, self._top(predictor), self.segment or None, self.min_users, excluded)


class StreamQuestion(ListQuestion):
    stories: bool = Field(False, description="Add the stories that go on, as of the very same moment.")

    def needs_engine(self, predictor: Predictor, view: View) -> bool:
        return self.stories or not self._fits_view(predictor)

    def answer(self, predictor: Predictor, view: View) -> bytes:
        if not self.stories:
            return self._snapshot(predictor, view).to_json()
        with predictor.frozen(view) as at:
            snapshot = self._new_snapshot(predictor, at)
            stories = predictor.stories(at, at, None, None, None, self.segment or None)
        return to_json(snapshot.to_dict() | {"stories": rounded([each for each in stories if not each["ended"]])})


class SnapshotQuestion(StreamQuestion):
    """The leading keys of each kind, and the groups, with nothing rounded."""

    top: int | None = Field(None, ge=1, le=MAX_ROWS, description="Keys of each ranking; else the service's --top.")

    def _top(self, predictor: Predictor) -> int:
        return self.top or predictor.top


class TrendingQuestion(AheadQuestion, ListQuestion):
    """One ranked list of items, topics, terms or watches."""

    kind: Kind | None = Field(None, description="By default items, or topics in a stream that has only text.")
    by: Ranking = "rising"
    limit: Limit = 20
    min_score: float | None = Field(None, allow_inf_nan=False, description="The least `rising_score`. 3 is news.")
    fields: Columns = []

    def needs_engine(self, predictor: Predictor, view: View) -> bool:
        return self._looks_ahead() or not self._fits_view(predictor)

    def answer(self, predictor: Predictor, view: View) -> bytes:
        snapshot = self._snapshot(predictor, view)
        kind = self.kind or ("topics" if len(snapshot.topics) and not len(snapshot.items) else "items")
        table = snapshot.trending(kind, self.by)
        if self.min_score is not None:
            table = table.filter(pc.field("rising_score") >= self.min_score)
        rows = [trimmed(row, self.fields) for row in table.slice(0, self.limit).to_pylist()]
        if self._looks_ahead():
            forecasts = iter(self._forecasts(predictor, view.at, kind, [row["key"] for row in rows]))
            rows = [row | {"forecasts": list(islice(forecasts, len(self.ahead) or 1))} for row in rows]
        return to_json(snapshot.header() | {"kind": kind, "by": self.by, "rows": rows})

    def _top(self, predictor: Predictor) -> int:
        return max(self.limit, predictor.top)


class SearchQuestion(SegmentQuestion):
    """The keys whose name, title or words hold `text`."""

    text: str = Field(max_length=1000)
    kind: Kind = "items"
    limit: Limit = 20
    fields: Columns = []
    at: At = None

    def answer(self, predictor: Predictor, view: View) -> bytes:
        segment = self.segment or None
        with predictor.frozen(view, self.at) as at:
            found = predictor.search(at, self.kind, self.text, self.limit, segment)
        rows = [trimmed(row, self.fields) for row in found]
        return to_json(view.header(at, segment) | {"kind": self.kind, "rows": rows})


class ForecastQuestion(AheadQuestion):
    """One key's row, or forecasts for several keys or stories at any distances ahead."""

    key: list[str] = Field(
        min_length=1, max_length=MAX_ROWS, description="Repeat it for several keys.", examples=[["volcano"]]
    )
    kind: ForecastKind = Field("items", description="The keys of `stories` are their ids.")
    fields: Columns = []
    at: At = None

    def needs_engine(self, predictor: Predictor, view: View) -> bool:
        return not self._wants_row() or self._listed_row(view) is None

    def answer(self, predictor: Predictor, view: View) -> bytes:
        segment = self.segment or None
        keys = [_parse_key(self.kind, key) for key in self.key]
        if self._wants_row() and (row := self._listed_row(view)):
            return to_json(view.snapshot.header() | {"kind": self.kind, "row": trimmed(row, self.fields)})
        if self.fields and not self._wants_row():
            raise HTTPException(422, "fields: chooses the columns of one key's row, and forecasts have no others")
        with predictor.frozen(view, self.at) as at:
            header = view.header(at, segment) | {"kind": self.kind}
            if self.kind == "stories" or not self._wants_row():
                return to_json(header | {"forecasts": self._forecasts(predictor, at, self.kind, keys)})
            row = predictor.lookup(at, self.kind, keys[0], segment)
        if row is None:
            raise HTTPException(404, f"no such key among the {self.kind}: it was never seen, or is evicted or blocked")
        return to_json(header | {"row": trimmed(row, self.fields)})

    def _wants_row(self) -> bool:
        return len(self.key) == 1 and not self._looks_ahead() and self.kind != "stories"

    def _listed_row(self, view: View) -> Row | None:
        """A row that the lists show is taken from them, so the two agree."""
        if self.kind == "stories" or self.segment or self.at not in (None, view.snapshot.at):
            return None
        return view.row(self.kind, _parse_key(self.kind, self.key[0]))


class StoriesQuestion(SegmentQuestion):
    """The stories of a span of time, the highest score first."""

    since: Instant | None = Field(None, description="Only those that go on, or ended at this time or later.")
    until: Instant | None = Field(None, description="Only those that began by this time.")
    limit: Limit = 100
    match: str = Field("", max_length=1000, description="A query, like a watch, for titles, examples and members.")
    text: str = Field("", max_length=1000, description="Words, or parts of words, that those must hold.")

    def answer(self, predictor: Predictor, view: View) -> bytes:
        segment = self.segment or None
        limit = None if self.text else self.limit
        with predictor.frozen(view) as at:
            stories = predictor.stories(at, self.since, self.until, limit, self.match, segment)
        return to_json(view.header(at, segment) | {"stories": rounded(self._found(stories) if self.text else stories)})

    def _found(self, stories: list[Row]) -> list[Row]:
        """One whose whole title is the text is never cut off by the limit."""
        titles = pa.array([each["title"] for each in stories], pa.string())
        about = [
            " ".join([*each["examples"], *(member["key"] for member in each["members"] if member["kind"] != "topics")])
            for each in stories
        ]
        quality = match_quality(self.text, titles, pa.array(about, pa.string()))
        order = np.argsort(quality != EXACT, kind="stable")
        return [stories[place] for place in order[quality[order] > 0][: self.limit]]


class StoryQuestion(Question):
    id: str

    def answer(self, predictor: Predictor, view: View) -> bytes:
        with predictor.frozen(view) as at:
            story = predictor.story(at, self.id)
        if story is None:
            raise HTTPException(404, "no such story: it never was, or is no longer kept, or is blocked")
        return to_json(view.header(at, story["segment"]) | {"story": rounded(story)})


class AlertsQuestion(Question):
    """Open and past alerts, oldest first."""

    since: Instant | None = Field(None, description="Only those that are open, or stopped at this time or later.")
    limit: int = Field(100, ge=1, le=MOST_ENDED, description="The newest so many.")

    def answer(self, predictor: Predictor, view: View) -> bytes:
        return to_json(view.snapshot.header() | {"alerts": rounded(predictor.alerts(self.since, self.limit))})


def _parse_key(kind: ForecastKind, key: str) -> str | int:
    if kind != "topics":
        return key
    if not (key.isdecimal() and len(key) < 19):
        raise HTTPException(422, "key: a topic's key is its number")
    return int(key)
