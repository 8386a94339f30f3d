"""The alerts of an engine, and their messages. It makes no difference when the detectors' reports are merged."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

import orjson
import pyarrow as pa

from streamhawkes.alerts.alert import Alert, Json, Size, as_table, published
from streamhawkes.alerts.detection.detector import Finding, Report
from streamhawkes.alerts.detection.rises import EXPIRED
from streamhawkes.alerts.grouping import Grouping
from streamhawkes.alerts.texts import RecentTexts
from streamhawkes.alerts.words import word_of
from streamhawkes.events import Events
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import Kind
from streamhawkes.text.folding import Exclusions
from streamhawkes.text.terms import Terms

MOST_ALERTS = 2000
MOST_MESSAGES = 2 * MOST_ALERTS
MOST_HELD = 500_000  # texts, between merges
_KIND_ORDER = {"items": 0, "terms": 1, "topics": 2}  # of findings at one event: an item makes the best leading key


class AlertHistory(Saved):
    """`tokenize` is the engine's way from texts to terms. Without `examples`, no text is kept."""

    SAVED = ("texts", "merged", "sent")

    def __init__(self, horizon: float, tokenize: Callable[[pa.Array], Terms], examples: bool = True) -> None:
        self._horizon = horizon
        self._has_examples = examples
        self.texts = RecentTexts(tokenize)
        self.merged = 0  # the number of the first event that no merge has covered
        self.sent = 0  # the number of the newest message
        self._noted = 0  # the number of the next event
        self._alerts: list[Alert] = []
        self._messages: deque[tuple[int, Json]] = deque(maxlen=MOST_MESSAGES)
        self._grouping = Grouping(horizon, self.texts, examples, self._announce)
        self._sizes: dict[str, Size] = {}  # of the rises that last, as of the last merge
        self._adopted: dict[str, float] = {}  # when each adopted alert is to stop
        self._endings: list[Finding] = []  # of those whose time has come since the last merge

    @property
    def wants_merge(self) -> bool:
        return self.texts.held > MOST_HELD

    def note(self, events: Events, first: int) -> None:
        """See a batch that the detectors are given. `first` is the number of its first event."""
        self.texts.add(events, first)
        self._noted = first + len(events)
        for rise, until in [*self._adopted.items()]:
            if (later := events.time > until).any():
                self._endings.append(self._ending(rise, first + int(later.argmax()), self._adopted.pop(rise)))

    def merge(self, reports: Sequence[Report]) -> None:
        """Take in the reports of all detectors, which must have watched every batch that was noted."""
        findings = [finding for report in reports for finding in report.findings if finding.event >= self.merged]
        findings += self._endings
        findings.sort(key=lambda finding: (finding.event, _KIND_ORDER[finding.kind], finding.segment or ""))
        for _, together in groupby(findings, lambda finding: finding.event):
            self._grouping.take(list(together))
        self._sizes = {rise: size for report in reports for rise, size in report.sizes.items()}
        unwatched = sorted(self._grouping.of_rise.keys() - self._sizes.keys() - self._adopted.keys())
        self._grouping.take([self._ending(rise, self._noted, 0.0) for rise in unwatched])
        self._endings = []
        self.merged = max(self.merged, self._noted)
        self.texts.trim(self.merged)

    def messages(self, after: int = 0) -> list[tuple[int, Json]]:
        """The kept messages whose numbers are above `after`, each with its number."""
        return [(number, published(fields)) for number, fields in self._messages if number > after]

    def table(self, since: float | None = None) -> pa.Table:
        """The kept alerts, oldest first, but for those that stopped before `since`."""
        alerts = [alert for alert in self._alerts if since is None or alert.stopped is None or alert.stopped >= since]
        return as_table([alert.fields(self._sizes) for alert in alerts])

    def adopt(self, rises: Iterable[Json], now: float) -> None:
        """Take over the open alerts of release 0.2, each with its `id`, `kind`, `key` and the time it `started`.

        One stops a horizon after `now`, unless a detector finds by then that its key is still rising.
        """
        known = {alert.id for alert in self._alerts}
        for rise in (rise for rise in rises if rise["id"] not in known):
            alert = Alert(rise["id"], rise["kind"], rise["key"], None, str(rise["key"]), rise["started"])
            self._grouping.attach(alert, alert.id, [0, 0, alert.started], alert.kind, alert.key)
            self._alerts.append(alert)
            self._adopted[alert.id] = now + self._horizon

    def forget_key(self, kind: Kind, key: str | int) -> None:
        """Delete the alerts that a key leads, and take it out of the others. All reports must have been merged."""
        hidden = Exclusions([str(key)] if kind == "terms" else [])

        def is_it(named: Json) -> bool:
            return bool(named["kind"] == kind and str(named["key"]) == str(key))

        self._alerts = [alert for alert in self._alerts if not is_it(vars(alert))]
        self._messages = deque((each for each in self._messages if not is_it(each[1])), MOST_MESSAGES)
        for fields in self._all_fields():
            fields["members"] = [member for member in fields["members"] if not is_it(member)]
            fields["examples"] = [example for example in fields["examples"] if not hidden.occur_in(example["text"])]
            fields["title"] = str(fields["key"]) if hidden.occur_in(fields["title"]) else fields["title"]
        self._grouping.waiting = {rise: each for rise, each in self._grouping.waiting.items() if not is_it(each)}
        for known in (*map(vars, self._alerts), *self._grouping.waiting.values()):
            for name in known.keys() & {"words", "main_words"}:
                known[name] = [word for word in known[name] if word != word_of(key, kind)]
        self._index()
        self._adopted = {rise: until for rise, until in self._adopted.items() if rise in self._grouping.of_rise}
        self.texts.forget(str(key))

    def forget_user(self, user: int) -> None:
        """Delete the examples that the user with this hash wrote."""
        for fields in self._all_fields():
            fields["examples"] = [example for example in fields["examples"] if example["user"] != user]

    def state(self) -> Tree:
        """All reports must have been merged."""
        kept = [self._alerts, list(self._messages), self._grouping.waiting, self._adopted]
        return super().state() | {"kept": pa.array([orjson.dumps(kept)], pa.large_string())}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        alerts, messages, self._grouping.waiting, self._adopted = orjson.loads(tree["kept"][0].as_py())
        self._alerts = [Alert(**alert) for alert in alerts]
        self._messages.extend(map(tuple, messages))
        self._index()
        if not self._has_examples:
            for fields in self._all_fields():
                fields["examples"] = []

    def _all_fields(self) -> list[Json]:
        """The fields of every alert and message, to be changed in place."""
        return [*map(vars, self._alerts), *(fields for _, fields in self._messages)]

    def _index(self) -> None:
        self._grouping.of_rise = {rise: alert for alert in self._alerts for rise in alert.lasting}

    def _ending(self, rise: str, event: int, time: float) -> Finding:
        """The end of a rise that no detector follows, at `time` but no earlier than its peak."""
        alert = self._grouping.of_rise[rise]
        size = alert.sizes[rise]
        return Finding(event, EXPIRED, rise, alert.kind, alert.segment, None, max(time, size[2]), size)

    def _announce(self, alert: Alert) -> None:
        if alert.stopped is None:
            self._alerts.append(alert)
            if len(self._alerts) > MOST_ALERTS:
                del self._alerts[next((place for place, old in enumerate(self._alerts) if not old.lasting), 0)]
        row = alert.row and alert.row | {"key": alert.key}
        forecast = alert.forecast if alert.stopped is None else []
        self.sent += 1
        self._messages.append((self.sent, alert.fields({}) | {"forecast": forecast, "row": row}))
