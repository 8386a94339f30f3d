"""The stream that the dashboard's tests share, and ways to read the page."""

from datetime import datetime

import numpy as np

from tests.live.support import T0

HOUR = 3600
NOW = T0 + 96 * HOUR
MARKUP = "<img src=x onerror=document.title='run'>"
ODD_KEYS = [MARKUP, '"]&key=#%', "__proto__", "長" * 200]
THEMES = {"tea": "green tea leaves", "ski": "ski slope snow", "jazz": "jazz piano trio"}
WATCH = 'piano OR "ski slope"'
PAST_STORIES = {  # by the hours before NOW
    40: ("flood", "river flood closes bridge"),
    32: ("strike", "rail strike halts trains"),
    24: ("merger", "bank merger wins approval"),
    16: ("eclipse", "solar eclipse draws crowds"),
    8: ("markup", f"odd headline holds {MARKUP}"),
}
SEARCHED = {  # the events of each key
    "github.com": 1,
    "gist.github.com": 3,
    "go": 1,
    "google": 3,
    "island of the volcano": 1,
    "istanbul": 1,
    "ＮＨＫ": 1,
}


def story(start, key, text, count=150):
    """A burst of one item, from different users. One in three also posts the text."""
    common = {"item": key, "title": text.capitalize(), "lang": "en"}
    return [common | {"time": start + n, "user": f"{key}{n}", "text": None if n % 3 else text} for n in range(count)]


def history():
    """Four days of short cascades within three themes of five items, with some stories and odd keys."""
    rng = np.random.default_rng(0)
    records = []
    for start in rng.uniform(T0, NOW - 600, 1500):
        theme = rng.choice(list(THEMES))
        for time in start + rng.exponential(8, rng.geometric(0.25)).cumsum():
            item = f"{theme}-{rng.integers(5)}"
            records.append({"time": time, "item": item, "title": f"On {item}", "text": THEMES[theme], "lang": "en"})
    for hours, (key, text) in PAST_STORIES.items():
        records += story(NOW - hours * HOUR, key, text)
    records += [{"time": T0 + 60, "item": key} for key, count in SEARCHED.items() for _ in range(count)]
    records += [{"time": T0 + 60, "item": key, "lang": "en"} for key in ("forgotten", "dormant")]
    records += [{"time": NOW - 5.3 * HOUR, "item": "single"}]
    records += [{"time": NOW - 60, "item": key, "lang": MARKUP} for key in ODD_KEYS]
    records += [{"time": NOW, "item": "titled", "title": MARKUP, "lang": MARKUP}]
    return [record | {"user": f"u{n}"} for n, record in enumerate(sorted(records, key=lambda each: each["time"]))]


def now(server):
    return datetime.fromisoformat(server.get("/v1/status")["at"]).timestamp()


def post(server, records):
    """Returns once a snapshot holds the records."""
    before = server.get("/v1/status")["events"]
    server.client.post("/v1/events", json=records).raise_for_status()
    server.reach(before + len(records))


def names(page):
    return page.locator("#list tbody a")


def titles(page):
    return page.locator("#story-list li a")


def state(page):
    return page.locator("#connection b")
