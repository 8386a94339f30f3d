"""The dashboard of one running service, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.live.process import Server
from tests.live.support import T0, burst

NOW = T0 + 48 * 3600
MARKUP = "<img src=x onerror=document.title='run'>"
ODD_KEYS = [MARKUP, '"]&key=#%', "__proto__", "長" * 200]
TEXTS = {"tea": "green tea leaves", "ski": "ski slope snow", "jazz": "jazz piano trio"}
PAINTED = """canvas => {
    const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    const probe = new OffscreenCanvas(1, 1).getContext("2d");
    probe.fillStyle = getComputedStyle(canvas).getPropertyValue("--accent");
    probe.fillRect(0, 0, 1, 1);
    const accent = new Uint32Array(probe.getImageData(0, 0, 1, 1).data.buffer)[0];
    return new Uint32Array(data.buffer).filter((pixel) => pixel === accent).length > 500;
}"""


def two_days():
    """Short cascades within three themes of five items, and a few odd keys."""
    rng, records = np.random.default_rng(0), []
    for start in rng.uniform(T0, NOW - 600, 1000):
        theme = rng.choice(list(TEXTS))
        for time in start + rng.exponential(8, rng.geometric(0.25)).cumsum():
            item = f"{theme}-{rng.integers(5)}"
            records.append({"time": time, "item": item, "title": f"On {item}", "text": TEXTS[theme], "lang": "en"})
    records += [{"time": T0 + 60, "item": "forgotten", "lang": "en"}]
    records += [{"time": NOW - 60, "item": key, "lang": MARKUP} for key in ODD_KEYS]
    records += [{"time": NOW, "item": "titled", "title": MARKUP, "lang": MARKUP}]
    return [record | {"user": f"u{n}"} for n, record in enumerate(sorted(records, key=lambda each: each["time"]))]


@pytest.fixture(scope="module")
def server(browser):
    with Server("--clock", "event", "--top", 16, "--segment", "lang", "--title", "title") as server:
        records = two_days()
        server.client.post("/v1/events", json=records).raise_for_status()
        server.reach(len(records))
        yield server


def names(page):
    return page.locator("#list tbody a")


def test_a_burst_appears_without_a_reload_and_not_while_paused(server, visit):
    watched, paused = visit(server), visit(server)
    for page in (watched, paused):
        expect(names(page).first).to_be_visible()
    paused.get_by_role("button", name="Pause").click()
    watched.evaluate("window.isSamePage = true")
    server.client.post("/v1/events", json=burst(NOW, "meteor")).raise_for_status()

    expect(watched.locator("#list tr.news a").first).to_have_text("meteor")
    expect(watched.locator("#tiles a")).to_have_text("meteor")
    assert watched.evaluate("window.isSamePage")
    assert "meteor" not in names(paused).all_inner_texts()
    paused.get_by_role("button", name="Resume").click()
    expect(names(paused).first).to_have_text("meteor")


def test_a_keys_chart_opens_with_the_services_figures_in_either_scheme(server, visit):
    page = visit(server, "by=forecast")
    key = [row["key"] for row in server.get("/v1/trending?by=forecast")["rows"] if "-" in row["key"]][1]
    page.locator("#list").get_by_role("link", name=f"On {key}").click()
    expect(page.locator("#about h2")).to_have_text(f"On {key}")

    row = server.get(f"/v1/forecast?key={key}")["row"]
    expect(page.locator(".summary")).to_contain_text(f"{row['forecast_low']:.0f} to {row['forecast_high']:.0f}")
    shown = [float(text.split()[0]) for text in page.locator("#numbers td").all_text_contents()[:24]]
    assert shown == pytest.approx(row["history"], abs=0.5)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        server.until(lambda: page.locator("#history canvas").evaluate(PAINTED))
    page.locator("#history .u-over").hover()
    expect(page.locator("#history-caption")).to_have_text(re.compile(r"1.h to .*: \d+ events?"))


def test_keys_titles_segments_and_searches_stay_text(server, visit):
    page = visit(server)
    page.get_by_label("Segment").select_option(MARKUP)
    expect(names(page)).to_have_count(len(ODD_KEYS) + 1)
    assert sorted(names(page).all_text_contents()) == sorted([*ODD_KEYS, MARKUP])
    for link in names(page).all():
        link.click()
        expect(link).to_have_attribute("aria-current", "true")
        expect(page.locator("#about h2")).to_have_text(link.text_content())
    page.get_by_role("searchbox").fill(MARKUP)
    expect(page.locator("#list h2")).to_contain_text(MARKUP)
    assert page.locator("main img, select img").count() == 0
    assert page.title() == "streamhawkes"


def test_search_and_links_reach_keys_beyond_the_lists(server, visit):
    server.client.post("/v1/events", json=[{"time": NOW, "item": f"filler{n}"} for n in range(20)])
    server.until(lambda: "forgotten" not in [row["key"] for row in server.get("/v1/snapshot")["items"]])
    page = visit(server, "key=forgotten")
    expect(page.locator("#about h2")).to_have_text("forgotten")
    page.goto(f"{server.url}/#key=unheard")
    expect(page.locator("#about")).to_contain_text("not among the tracked items")
    page.get_by_role("searchbox").fill("FORGOT")
    expect(names(page)).to_have_text(["forgotten"])
    page.get_by_role("searchbox").fill("unheard")
    expect(page.locator("#list")).to_contain_text("None of the tracked items matches")


def test_a_topic_leads_to_its_words_and_back(server, visit):
    page = visit(server, "kind=topics")
    names(page).filter(has_text="jazz").first.click()
    page.locator("#figures").get_by_role("link", name="piano", exact=True).click()
    expect(page.locator("#about h2")).to_have_text("piano")
    expect(page.locator("#kinds [aria-current]")).to_have_text("Terms")
    page.go_back()
    expect(page.locator("#kinds [aria-current]")).to_have_text("Topics")


def test_groups_show_their_members_and_what_they_set_off(server, visit):
    page = visit(server)
    card = page.locator("#groups article").filter(has_text="jazz-0")
    expect(card.get_by_role("link")).to_have_text([re.compile(r"jazz-\d")] * 5)
    expect(card.get_by_role("listitem").first).to_have_text(re.compile(r"→ itself\d\d"))


def test_the_keyboard_keeps_its_key_while_the_list_reorders(server, visit):
    page = visit(server, "by=forecast")
    expect(names(page).first).to_be_visible()
    for key in ("/", "ArrowDown", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(names(page).nth(2)).to_be_focused()
    chosen = page.locator(":focus").text_content()
    server.client.post("/v1/events", json=burst(NOW, "comet"))
    expect(names(page).filter(has_text="comet")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#about h2")).to_have_text(chosen)


def test_on_a_phone_nothing_overflows_and_a_key_takes_the_lists_place(server, visit):
    page = visit(server, f"segment={MARKUP}", width=340, is_mobile=True, has_touch=True)
    fits = "document.documentElement.scrollWidth <= 340"
    link = names(page).filter(has_text="長")
    expect(link).to_be_visible()
    assert page.evaluate(fits)
    link.tap()
    expect(page.locator("#history canvas")).to_be_visible()
    expect(page.locator("#list")).to_be_hidden()
    assert page.evaluate(fits)
    page.get_by_role("link", name="Back to the list").tap()
    expect(link).to_be_focused()
