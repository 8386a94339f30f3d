"""An engine's tree, from one process or from a cluster."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes.persistence.migrations import alerts, forecaster, privacy, refresh, seasonality, topics, tracker

Tree = dict[str, Any]


def to_3(engine: Tree) -> None:
    segments = engine.pop("segments")
    if "shards" in engine:
        keeper = engine.pop("topics")
        engine["shards"] = [{"topics": None, "trends": shard["lists"]} for shard in engine["shards"]]
        engine["topic_worker"] = {"topics": keeper["model"], "trends": keeper["lists"]}
        pipelines = [*engine["shards"], engine["topic_worker"]]
    else:
        trends = [[None, engine.pop("trends")], *([name, own] for name, _, own in segments["each"])]
        engine["pipeline"] = {"topics": engine.pop("topics"), "trends": trends}
        pipelines = [engine["pipeline"]]
    topics.to_3(pipelines[-1]["topics"])
    for pipeline in pipelines:
        for _, own in pipeline["trends"]:
            for each in own["kinds"].values():
                tracker.to_3(each["tracker"], each["start"], engine["settings"]["timezone"])
                refresh.to_3(each["tracker"]["hawkes"], each["tracker"])
                forecaster.to_3(each)

    events = {name: own["events"] for name, own in pipelines[0]["trends"]}
    engine["alerts"] = None
    engine["fold"] = "exact"
    engine["intake"] = dict(zip(("latest", "skipped", "rejected", "late"), engine.pop("counts"), strict=True)) | {
        "events": events[None],
        "repeats": engine.pop("repeats"),
        "segments": _segments(segments, events, engine["settings"]["horizon"]),
    }


def to_4(engine: Tree) -> None:
    """Format 3 is that of release 0.3.0."""
    engine["are_totals"] = None if engine["intake"]["latest"] is None else False  # its rows go on counting once
    pipelines = [*engine["shards"], engine["topic_worker"]] if "shards" in engine else [engine["pipeline"]]
    for pipeline in pipelines:
        pipeline["query_users"] = privacy.query_users(engine, pipeline)
        for _, own in pipeline["trends"]:
            own["tally"] = {"time": np.zeros(0), "weight": np.zeros(0, np.int64)}
            for each in own["kinds"].values():
                seasonality.to_4(each["tracker"])
                forecaster.to_4(each)
        if pipeline["topics"]:
            topics.to_4(pipeline["topics"])
        pipeline["division"] = [1.0, {}]  # each segment keeps its keys until the next event divides them
        pipeline["news"] = None
    pipelines[-1]["news"] = alerts.to_4(engine.pop("alerts"), pipelines, engine["settings"]["horizon"])
    engine["intake"]["segments"]["division"] = [[1.0, {}], 0, 0]
    if about_alerts := engine["settings"].get("alert_settings"):
        about_alerts["watchlist"] = [*map(_literal, about_alerts["watchlist"])]


def _literal(line: str) -> str:
    """A line of the watchlist was a key. One that would now be read as more than that is put in quotation marks."""
    if not re.search(r'[()"“”„]|(^|\s)(OR|AND|NOT)(\s|$)|^\*$|^# ', line):
        return line
    return '"' + re.sub('["“”„]', r"\g<0>\g<0>", line) + '"'


def _segments(old: Tree, events: dict[str | None, int], horizon: float) -> Tree:
    """Only each segment's newest time was kept, so all its events are taken to have come then."""
    records = [(latest / (168 * horizon) + np.log(max(events[name], 1)), True) for name, latest, *_ in old["each"]]
    return {
        "unlisted": old["unplaced"],
        "names": pa.array([name for name, *_ in old["each"]], pa.string()),
        "records": np.array(records, np.dtype([("activity", "f8"), ("listed", "?")], align=True)),
    }
