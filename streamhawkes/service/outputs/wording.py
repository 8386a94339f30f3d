"""An alert in plain sentences: what happened, how far above usual that is, and how big it may get."""

from typing import Any

from streamhawkes.events import format_duration

_HEADLINES = {"rising": "Rising", "grown": "Still growing", "stopped": "Over"}
_MEMBERS_NAMED = 8
_LONGEST_TEXT = 200


def lines(alert: dict[str, Any], horizon_seconds: float) -> list[str]:
    """The headline, and then the details. They are plain text, in which users' words have yet to be escaped."""
    title = _one_line(alert["title"] or alert["key"] or "(hidden)")
    segment = f" (in {_one_line(alert['segment'])})" if alert["segment"] else ""
    members = [_one_line(each["key"]) for each in alert["members"] if each["kind"] != "topics"]
    is_over = alert["state"] == "stopped"
    sentences = [
        f"{_HEADLINES[alert['state']]}: {title}{segment}",
        _size(alert),
        None if is_over else _pace(alert["row"] or {}, format_duration(horizon_seconds)),
        None if is_over else _outlook(alert),
        *(f"“{_one_line(text)}”" for text in alert["examples"] if text != alert["title"]),
        f"With it: {', '.join(members[:_MEMBERS_NAMED])}" if members else None,
    ]
    return [sentence for sentence in sentences if sentence]


def _size(alert: dict[str, Any]) -> str:
    events = "" if alert["events"] is None else f"{alert['events']:,} events"
    if alert["state"] == "stopped":
        return f"Detected at {_time(alert['started'])}; over at {_time(alert['at'])}{events and ', after '}{events}."
    if alert["state"] == "grown":
        return f"Detected at {_time(alert['started'])}; by {_time(alert['at'])} it has grown to {events}."
    return f"Detected at {_time(alert['started'])}{events and f'; {events} so far'}."


def _pace(row: dict[str, Any], horizon: str) -> str | None:
    recent, usual = row.get("recent"), row.get("usual")
    if recent is None or usual is None:
        return None
    if usual < 1:
        return f"{_about(recent)} in the last {horizon}, where less than 1 is usual."
    return f"{_about(recent)} in the last {horizon}: {_about(recent / usual, 1)} times the usual {_about(usual, 1)}."


def _outlook(alert: dict[str, Any]) -> str:
    spans = [each for each in alert["forecast"] if each["mean"] is not None][:2]
    parts = [f"{_range(each)} more in the next {format_duration(each['ahead_seconds'])}" for each in spans]
    if final := alert.get("final_size"):
        parts.append(f"{_range(final)} in all")
    return f"Expected: {'; '.join(parts)}." if parts else ""


def _range(figure: dict[str, float]) -> str:
    return f"{_about(figure['mean'])} ({_about(figure['low'])} to {_about(figure['high'])})"


def _about(number: float, decimals: int = 0) -> str:
    """An estimate, to two significant digits.

    >>> _about(3199.4), _about(7.26), _about(7.26, 1)
    ('3,200', '7', '7.3')
    """
    return f"{float(f'{number:.2g}'):,.{decimals}f}".removesuffix(".0")


def _time(iso: str) -> str:
    return f"{iso[:16].replace('T', ' ')} UTC"


def _one_line(text: object) -> str:
    return " ".join(str(text).split())[:_LONGEST_TEXT]
