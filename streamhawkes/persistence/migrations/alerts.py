"""The alerts of format 3 become stories."""

import json
from collections import Counter
from typing import Any

import pyarrow as pa

Tree = dict[str, Any]

_LEAST_EVIDENCE = 14.0  # none was kept. An alert needed about this, and each event adds about 1


def to_4(saved: Tree | None, pipelines: list[Tree], horizon: float) -> Tree:
    """The tree of the engine's news, without a finder's. An alert's counts were kept for each of its keys' rises."""
    alerts, messages, *_ = json.loads(saved["kept"][0].as_py()) if saved else ([], [])
    stories, lasting = [], _lasting_sizes(pipelines)
    for alert in alerts:
        alert["sizes"] = {rise: lasting.get(rise, size) for rise, size in alert["sizes"].items()}
        events = Counter[str]()
        for rise, size in alert["sizes"].items():
            events[rise.rpartition("@")[0]] += size[0]
        peak = max(max(alert["sizes"].values(), key=lambda size: size[1])[2], alert["started"])
        stories.append(
            _story(alert | {"peak": peak, "events": round(max(events.values()) + alert["earlier"])}, horizon)
        )
    texts = [json.dumps(_message(number, fields, horizon)) for number, fields in messages]
    alerter = {"sent": saved["sent"] if saved else 0, "open": {}, "messages": pa.array(texts, pa.large_string())}
    return {"alerter": alerter, "stories": stories}


def _lasting_sizes(pipelines: list[Tree]) -> Tree:
    """The events, the peak and its time of each rise that a detector still followed, by the rise's name."""
    return {
        f"{kind} {segment!r} {shard}@{rise['event']}": [float(rise[name]) for name in ("events", "peak", "peak_time")]
        for pipeline in pipelines
        for segment, trends in pipeline["trends"]
        for kind, detector in trends.get("detectors", {}).items()
        for rise in detector["watch"]["rises"]["table"]
        if rise["phase"]
        for shard in ("", rise["key"])
    }


def _message(number: int, old: Tree, horizon: float) -> Tree:
    story = _story(old | {"stopped": old["at"] if old["state"] == "stopped" else None}, horizon)
    recent = (old["row"] or {}).get("recent") or 0.0
    return {
        "number": number,
        "state": old["state"],
        "at": old["at"],
        "story": story,
        "recent": recent,
        "final_size": None,
    }


def _story(old: Tree, horizon: float) -> Tree:
    lead = {"kind": old["kind"], "key": old["key"]}
    return {
        **{name: old[name] for name in ("id", "segment", "peak", "stopped", "events", "examples", "forecast")},
        "began": old["started"],
        "last": max(old["stopped"] or 0.0, old["peak"]),
        "series": [old["events"]],
        "usual": ((old["row"] or {}).get("usual") or 0.0) / horizon,
        "evidence": _LEAST_EVIDENCE + old["events"],
        "members": [lead, *old["members"]],
        "headline": {"text": old["title"], "user": 0, "is_title": True},
        "alerted": old["started"],
        "lead": lead,
        "told": old["events"],
    }
