import json

from streamhawkes.events import Events, Fields
from streamhawkes_connectors.files import Log

START = 1_736_640_000
KEYS = ["007", "7", "NA", "Café", "そうめん①", 'a "b", c', "two\nlines", "=1+1"]
EVENTS = [(START + 3600 * hour, KEYS[hour % len(KEYS)]) for hour in range(120)]
RECORDS = [{"time": time, "item": key} for time, key in EVENTS]


def json_lines(records=RECORDS):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(header="time,item\n", separator=",", spell=str, events=EVENTS):
    rows = (spell(time) + separator + '"' + key.replace('"', '""') + '"\n' for time, key in events)
    return header.replace(",", separator) + "".join(rows)


def read(folder, *contents, encoding=None, **fields):
    """The events of files with these contents, and their rejections."""
    paths, rejections = [folder / f"{number}.log" for number in range(len(contents))], []
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    with Log(list(map(str, paths)), Fields(**fields), encoding=encoding, on_reject=rejections.append) as log:
        events = Events.concat(list(log.batches()))
    assert (log.count, events.rejected) == (len(events), len(rejections))
    return events, rejections


def pairs(events):
    keys = (key[0] if isinstance(key, list) else key for key in events.item.to_pylist())
    return list(zip(events.time.tolist(), keys, strict=True))
