"""Makes one alert of all the rises that are one piece of news, whatever their kinds, segments and shards.

Findings come in the order of their events, and each decision rests on that event and earlier ones.
"""

from collections.abc import Callable
from hashlib import blake2b

import orjson

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.alerts.alert import Alert, Json
from streamhawkes.alerts.detection.detector import Finding
from streamhawkes.alerts.detection.membership import ESCALATION
from streamhawkes.alerts.detection.rises import DOUBLED, EXPIRED, JOINED, MOST_MEMBERS, OPENED, STOPPED
from streamhawkes.alerts.texts import RecentTexts
from streamhawkes.alerts.words import Sample, word_of
from streamhawkes.snapshot import Kind
from streamhawkes.text.privacy import mask

SAMPLE_HORIZONS = 4  # before a rise, whose texts describe it
OVERLAP = 0.2  # the share of a rise's texts that must fit an open alert for the rise to join it
LINGERING_OVERLAP = 0.3  # likewise for a stopped alert
TOGETHER = 1 / 8  # horizons within which two items without texts are unlikely to start rising by chance
RETITLED = (8, 64)  # the events of its leading rise at which an alert's title is chosen again
MAIN_WORDS = 4  # of the leading key's texts
EXAMPLES = 3
EXAMPLE_LENGTH = 200


class Grouping:
    """`announce` is called with an alert when it is raised, and when it stops."""

    def __init__(self, horizon: float, texts: RecentTexts, examples: bool, announce: Callable[[Alert], None]) -> None:
        self._span = SAMPLE_HORIZONS * horizon
        self._together = TOGETHER * horizon
        self._texts = texts
        self._has_examples = examples
        self._announce = announce
        self.of_rise: dict[str, Alert] = {}  # for each rise that is open or lingering
        self.waiting: dict[str, Json] = {}  # open rises that may not lead and are in no alert: `kind`, `key`, `words`

    def take(self, findings: list[Finding]) -> None:
        """The findings at one event. An alert is announced after them all, so that it has that event's members."""
        raised: list[Alert] = []
        for finding in sorted(findings, key=lambda finding: finding.what < STOPPED):
            if finding.what == OPENED:
                self._open(finding, raised)
            elif finding.rise not in self.of_rise:
                self.waiting.pop(finding.rise, None)
            elif finding.what == JOINED:
                self._add_member(self.of_rise[finding.rise], finding.kind, finding.key)
            elif finding.what == DOUBLED:
                self._revise(self.of_rise[finding.rise], finding)
            else:
                self._end(self.of_rise[finding.rise], finding)
        for alert in raised:
            self._announce(alert)

    def attach(self, alert: Alert, rise: str, size: list[float], kind: Kind, key: str | int) -> None:
        """Make a rise a part of an alert."""
        self.of_rise[rise] = alert
        alert.sizes[rise] = size
        alert.lasting[rise] = alert.stopped is None
        if alert.stopped is None:
            alert.main_words.append(word_of(key, kind))
        self._add_member(alert, kind, key)

    def _open(self, finding: Finding, raised: list[Alert]) -> None:
        sample = self._texts.sample(finding.kind, finding.key, finding.event, finding.time - self._span)
        alert = raised[0] if raised else self._match(finding, sample)
        if finding.about is None:  # it may be a member, but raises no alert
            if alert:
                self._add_member(alert, finding.kind, finding.key)
            else:
                words = sorted(sample.texts[-1]) if sample.texts else []
                self.waiting[finding.rise] = {"kind": finding.kind, "key": finding.key, "words": words}
            return
        if alert is None:
            raised.append(alert := _new_alert(finding, finding.about, sample))
        self.attach(alert, finding.rise, [*finding.size], finding.kind, finding.key)
        if alert.stopped is None:
            if finding.kind == "items" and finding.about["row"]["title"] and not alert.has_headline:
                alert.title = finding.about["row"]["title"]
                alert.has_headline = True
            alert.textless = alert.textless if sample.texts else finding.time
            alert.main_words += sample.words[:MAIN_WORDS] if len(alert.sizes) == 1 else []
            alert.words += [word for word in sample.words if word not in alert.words]
            self._add_example(alert, finding.event)
            for rise, other in [*self.waiting.items()]:
                if set(other["words"]) & set(alert.main_words):
                    self._add_member(alert, other["kind"], self.waiting.pop(rise)["key"])

    def _match(self, finding: Finding, sample: Sample) -> Alert | None:
        """The alert that a rise is a part of, if there is one. A key on the watchlist joins only its own."""
        texts = sample.texts or [{word_of(finding.key, finding.kind)}]
        matches = []
        for alert in {alert.id: alert for alert in self.of_rise.values()}.values():
            is_open, overlap = alert.stopped is None, alert.overlap(texts)
            if finding.watched:
                fits = is_open and alert.key == finding.key
            elif is_open:
                fits = overlap >= OVERLAP or (not sample.texts and self._rose_together(alert, finding))
            else:
                fits = overlap >= LINGERING_OVERLAP and finding.size[1] <= ESCALATION * alert.height
            if fits:
                matches.append((is_open, overlap, alert.started, alert.id, alert))
        return max(matches)[-1] if matches else None

    def _rose_together(self, alert: Alert, finding: Finding) -> bool:
        """The very same time says nothing, as in a log of totals all keys have it."""
        if alert.textless is None or alert.segment != finding.segment:
            return False
        return 0 < finding.time - alert.textless <= self._together

    def _revise(self, alert: Alert, finding: Finding) -> None:
        """As its leading rise grows, an alert gets more examples, and a title that rests on more texts."""
        if finding.rise != alert.leading or alert.stopped is not None:
            return
        if alert.kind == "terms" and not alert.has_headline and round(finding.size[0]) in RETITLED:
            sample = self._texts.sample(alert.kind, alert.key, finding.event, alert.started - self._span, alert.words)
            alert.title = sample.title or alert.title
        self._add_example(alert, finding.event)

    def _end(self, alert: Alert, finding: Finding) -> None:
        """A rise has stopped or expired. An alert stops with the last of its rises."""
        alert.sizes[finding.rise] = finding.size
        if finding.about and finding.rise == alert.leading:
            alert.row = finding.about["row"]
        if alert.lasting[finding.rise]:
            alert.lasting[finding.rise] = False
            alert.calmed = max(alert.calmed, alert.started, finding.time)
            if not any(alert.lasting.values()):
                alert.stopped = alert.calmed
                self._announce(alert)
        if finding.what == EXPIRED:
            del self.of_rise[finding.rise], alert.lasting[finding.rise]
            if not alert.lasting:
                alert.words = []
                alert.main_words = []
                alert.row = None

    def _add_member(self, alert: Alert, kind: Kind, key: str | int) -> None:
        member = {"kind": kind, "key": key}
        if len(alert.members) < MOST_MEMBERS:
            if (kind, key) != (alert.kind, alert.key) and member not in alert.members:
                alert.members.append(member)
            if word_of(key, kind) not in alert.words:
                alert.words.append(word_of(key, kind))

    def _add_example(self, alert: Alert, number: int) -> None:
        """Keep the texts that hold the most of the alert's title and main words.

        A search query is private, and is kept only if all of its words are the alert's keys, which many users typed.
        """
        event = self._texts.event(number) if self._has_examples else None
        if event is None or event.text is None:
            return
        text = mask(event.text[0].as_py())
        text = text if len(text) <= EXAMPLE_LENGTH else text[: EXAMPLE_LENGTH - 1] + "…"
        user = 0 if event.user is None else int(hash_strings(event.user)[0])
        examples = [*alert.examples, {"text": text, "user": user}]
        title, *words = self._texts.words_of([alert.title, *(example["text"] for example in examples)])
        keys = {word_of(each["key"], each["kind"]) for each in (vars(alert), *alert.members)}
        if words[-1] and words[-1] not in words[:-1] and (words[-1] <= keys or not alert.of_queries):
            telling = title.union(alert.main_words)
            best = sorted(range(len(examples)), key=lambda place: -len(words[place] & telling))
            alert.examples = [examples[place] for place in best[:EXAMPLES]]


def _new_alert(finding: Finding, about: Json, sample: Sample) -> Alert:
    name = blake2b(orjson.dumps([finding.kind, finding.key, finding.segment, finding.time]), digest_size=16)
    title = (finding.kind != "items" and sample.title) or str(finding.key)
    alert = Alert(name.hexdigest(), finding.kind, finding.key, finding.segment, title, finding.time, **about)
    events, recent, _ = finding.size
    alert.earlier = max(recent - events, 0)
    alert.of_queries = sample.are_queries
    return alert
