"""Makes alerts of the rises that all detectors found, and keeps them and their messages.

Findings are taken in the order of their events, and each decision rests on that event and earlier ones. So it makes
no difference when reports are merged.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from itertools import groupby

import orjson
import pyarrow as pa

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.alerts.alert import FIRST_WORDS, Alert, Json, as_table, with_datetimes
from streamhawkes.alerts.detector import Finding, Report
from streamhawkes.alerts.rises import ESCALATION, EXPIRED, JOINED, MOST_MEMBERS, OPENED, STOPPED
from streamhawkes.alerts.texts import RecentTexts, Sample, word_of
from streamhawkes.events import Events
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.text.privacy import mask
from streamhawkes.text.terms import Terms

MOST_ALERTS = 2000
MOST_MESSAGES = 2 * MOST_ALERTS
MOST_HELD = 1_000_000  # texts, between merges
SAMPLE_HORIZONS = 4
OVERLAP = 0.3  # the share of a rise's texts that must hold a word of an open alert for the rise to join it
LINGERING_OVERLAP = 0.5  # likewise for a stopped alert
EXAMPLES = 3
EXAMPLE_TERMS = 4  # a shorter text may be a private query, and is no example
EXAMPLE_LENGTH = 200
_KIND_ORDER = {"items": 0, "terms": 1, "topics": 2}  # of findings at one event: an item makes the best leading key


class AlertHistory(Saved):
    SAVED = ("texts", "merged", "sent")

    def __init__(self, horizon: float, tokenize: Callable[[pa.Array], Terms], examples: bool = True) -> None:
        self._horizon = horizon
        self._has_examples = examples
        self.texts = RecentTexts(tokenize)
        self.merged = 0  # the number of the first event that no merge has covered
        self.sent = 0  # the number of the newest message
        self._noted = 0
        self._alerts: list[Alert] = []
        self._messages: deque[Json] = deque(maxlen=MOST_MESSAGES)
        self._of_rise: dict[str, Alert] = {}
        self._waiting: dict[str, Json] = {}  # topics' open rises that no alert has taken: their `key` and `words`
        self._adopted: dict[str, float | None] = {}  # when each stops, or None once that is among `_own`
        self._own: list[Finding] = []
        self._sizes: dict[str, Sequence[float]] = {}  # of the rises that last, as of the last merge

    @property
    def wants_merge(self) -> bool:
        return self.texts.held > MOST_HELD

    def note(self, events: Events, first: int) -> None:
        """See a batch before the detectors do. `first` is the number of its first event."""
        self.texts.add(events, first)
        self._noted = first + len(events)
        for rise, until in [*self._adopted.items()]:
            if until is not None and (later := events.time > until).any():
                alert, event = self._of_rise[rise], first + int(later.argmax())
                ending = Finding(event, STOPPED, rise, alert.kind, None, None, until, alert.size)
                self._own += [ending, ending._replace(what=EXPIRED)]
                self._adopted[rise] = None

    def adopt(self, rises: Iterable[Json], now: float) -> None:
        """Take over the open alerts of release 0.2, each with its `id`, `kind`, `key` and the time it `started`.

        One stops a horizon after `now`, unless a detector finds by then that its key is still rising.
        """
        known = {alert.id for alert in self._alerts}
        for rise in (rise for rise in rises if rise["id"] not in known):
            alert = Alert(rise["id"], rise["kind"], rise["key"], None, str(rise["key"]), rise["started"])
            alert.size = [0, 0, alert.started]
            self._keep(alert, alert.id)
            self._adopted[alert.id] = now + self._horizon

    def merge(self, reports: Sequence[Report]) -> None:
        """Take in the reports of all detectors, which must have watched every batch that was noted."""
        findings = [finding for report in reports for finding in report.findings if finding.event >= self.merged]
        findings += self._own
        self._own = []
        self._adopted = {rise: until for rise, until in self._adopted.items() if until is not None}
        findings.sort(key=lambda finding: (finding.event, _KIND_ORDER[finding.kind], finding.segment or ""))
        for _, together in groupby(findings, lambda finding: finding.event):
            self._take(list(together))
        self._sizes = {rise: size for report in reports for rise, size in report.sizes.items()}
        for rise in sorted(self._of_rise.keys() - self._sizes.keys() - self._adopted.keys()):  # no longer watched
            self._stop(self._of_rise[rise], rise, self._of_rise[rise].size[2])
            self._expire(rise)
        self.merged = max(self.merged, self._noted)
        self.texts.trim(self.merged)

    def messages(self, after: int = 0) -> list[tuple[int, Json]]:
        """The kept messages whose numbers are above `after`, each with its number."""
        first = self.sent - len(self._messages) + 1
        numbers = range(max(after + 1, first), self.sent + 1)
        return [(number, with_datetimes(self._messages[number - first])) for number in numbers]

    def table(self, since: float | None = None) -> pa.Table:
        """The kept alerts, oldest first, but for those that stopped before `since`."""
        alerts = [alert for alert in self._alerts if since is None or alert.stopped is None or alert.stopped >= since]
        return as_table([alert.fields(max(alert.size, *self._live_sizes(alert), key=_events)) for alert in alerts])

    def state(self) -> Tree:
        kept = {"alerts": self._alerts, "messages": list(self._messages), "waiting": self._waiting}
        kept["adopted"] = self._adopted
        return super().state() | {"kept": pa.array([orjson.dumps(kept)], pa.large_string())}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        kept = orjson.loads(tree["kept"][0].as_py())
        self._alerts = [Alert(**alert) for alert in kept["alerts"]]
        self._messages.extend(kept["messages"])
        self._waiting = kept["waiting"]
        self._adopted = kept["adopted"]
        self._of_rise = {rise: alert for alert in self._alerts for rise in alert.rises}

    def _live_sizes(self, alert: Alert) -> Iterable[Sequence[float]]:
        return [alert.size, *(self._sizes[rise] for rise in alert.rises if rise in self._sizes)]

    def _take(self, findings: list[Finding]) -> None:
        """The findings at one event. An alert is announced after them all, so that it has that event's members."""
        raised: list[Alert] = []
        for finding in sorted(findings, key=lambda finding: finding.what in (OPENED, JOINED)):
            if finding.what == OPENED:
                self._open(finding, raised)
            elif (alert := self._of_rise.get(finding.rise)) is None:
                self._waiting.pop(finding.rise, None)
            elif finding.what == JOINED:
                self._add_member(alert, finding.kind, finding.key)
                self._add_example(alert, finding.event)
            else:
                alert.size = max(alert.size, finding.size, key=_events)
                if finding.what == EXPIRED:
                    self._expire(finding.rise)
                    continue
                if finding.about and finding.rise == alert.leading:
                    alert.row = finding.about["row"]
                self._stop(alert, finding.rise, finding.time)
        for alert in raised:
            self._announce(alert)

    def _open(self, finding: Finding, raised: list[Alert]) -> None:
        since = finding.time - SAMPLE_HORIZONS * self._horizon
        sample = self.texts.sample(finding.kind, finding.key, finding.event, since)
        alert = raised[0] if raised else self._match(finding, sample)
        if alert is None and finding.about is None:
            self._waiting[finding.rise] = {"key": finding.key, "words": sorted(set().union(*sample.texts))}
            return
        if alert is None:
            raised.append(alert := self._raise(finding, sample))
        alert.size = max(alert.size, finding.size, key=_events)
        self._attach(alert, finding.rise, finding.kind, finding.key)
        if finding.about and alert.stopped is None:
            alert.words += [word for word in sample.words if word not in alert.words]
        self._add_example(alert, finding.event)
        for rise, topic in [*self._waiting.items()]:
            if set(topic["words"]) & set(alert.words[:FIRST_WORDS]):
                self._attach(alert, rise, "topics", self._waiting.pop(rise)["key"])

    def _match(self, finding: Finding, sample: Sample) -> Alert | None:
        """The alert that a rise is a part of, if there is one. A key on the watchlist joins only its own."""
        texts = sample.texts or [{word_of(finding.key, finding.kind)}]
        matches = []
        for alert in {alert.id: alert for alert in self._of_rise.values()}.values():
            is_open, overlap = alert.stopped is None, alert.overlap(texts)
            if finding.watched:
                fits = is_open and alert.key == finding.key
            elif is_open:
                fits = overlap >= OVERLAP
            else:
                fits = overlap >= LINGERING_OVERLAP and finding.size[1] <= ESCALATION * alert.size[1]
            if fits:
                matches.append((is_open, overlap, alert.started, alert.id, alert))
        return max(matches)[-1] if matches else None

    def _raise(self, finding: Finding, sample: Sample) -> Alert:
        assert finding.about
        name = blake2b(orjson.dumps([finding.kind, finding.key, finding.segment, finding.time]), digest_size=16)
        row = finding.about["row"]
        title = (row["title"] if finding.kind == "items" else sample.title) or str(finding.key)
        alert = Alert(name.hexdigest(), finding.kind, finding.key, finding.segment, title, finding.time)
        alert.row = row
        alert.forecast = finding.about["forecast"]
        self._keep(alert, finding.rise)
        return alert

    def _keep(self, alert: Alert, leading: str) -> None:
        """Add an alert to the history, in place of the oldest that is over."""
        alert.leading = leading
        alert.words = [word_of(alert.key, alert.kind)]
        self._attach(alert, leading, alert.kind, alert.key)
        self._alerts.append(alert)
        if len(self._alerts) > MOST_ALERTS:
            del self._alerts[next((place for place, old in enumerate(self._alerts) if not old.rises), 0)]

    def _attach(self, alert: Alert, rise: str, kind: str, key: str | int) -> None:
        self._of_rise[rise] = alert
        alert.rises[rise] = alert.stopped is None
        self._add_member(alert, kind, key)

    def _add_member(self, alert: Alert, kind: str, key: str | int) -> None:
        member = {"kind": kind, "key": key}
        if (kind, key) != (alert.kind, alert.key) and member not in alert.members and len(alert.members) < MOST_MEMBERS:
            alert.members.append(member)
            if word_of(key, kind) not in alert.words:
                alert.words.append(word_of(key, kind))

    def _add_example(self, alert: Alert, number: int) -> None:
        """Keep the texts that hold the most of the alert's title and first words."""
        event = self.texts.event(number) if self._has_examples else None
        if event is None or len(terms := self.texts.terms_of(event)) < EXAMPLE_TERMS:
            return
        fit = len({*map(word_of, terms)} & {*alert.words[:FIRST_WORDS], *map(word_of, alert.title.lower().split())})
        if len(alert.examples) == EXAMPLES and fit <= alert.examples[-1]["fit"]:
            return
        text = mask(event.text[0].as_py())
        text = text if len(text) <= EXAMPLE_LENGTH else text[: EXAMPLE_LENGTH - 1] + "…"
        if all(text != example["text"] for example in alert.examples):
            user = 0 if event.user is None else int(hash_strings(event.user)[0])
            alert.examples.append({"text": text, "user": user, "fit": fit})
            alert.examples = sorted(alert.examples, key=lambda example: -example["fit"])[:EXAMPLES]

    def _stop(self, alert: Alert, rise: str, time: float) -> None:
        """An alert stops with the last of its rises."""
        if alert.rises[rise]:
            alert.rises[rise] = False
            alert.calmed = max(alert.calmed, time, alert.started)
            if not any(alert.rises.values()):
                alert.stopped = alert.calmed
                self._announce(alert)

    def _expire(self, rise: str) -> None:
        alert = self._of_rise.pop(rise)
        del alert.rises[rise]
        if not alert.rises:
            alert.words = []
            alert.row = None

    def _announce(self, alert: Alert) -> None:
        row = alert.row and alert.row | {"key": alert.key}
        forecast = alert.forecast if alert.stopped is None else []
        self._messages.append(alert.fields(alert.size) | {"row": row, "forecast": forecast})
        self.sent += 1


def _events(size: Sequence[float]) -> float:
    return size[0]
