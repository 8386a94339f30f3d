"""The top stories, their timeline, and a story's own page."""

import json
import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.dashboard.support import HOUR, MARKUP, NOW, PAST_STORIES, history, names, now, post, story, titles
from tests.live.process import Server
from tests.live.support import T0, steady

PAST = {key: text.capitalize() for key, text in PAST_STORIES.values()}


def span(first, last):
    """A place, from hours before NOW."""
    since, until = (f"{datetime.fromtimestamp(NOW - hours * HOUR, UTC):%FT%TZ}" for hours in (first, last))
    return f"since={since}&until={until}"


def expect_stories(page, *keys):
    expect(titles(page)).to_have_count(len(keys))
    for key in keys:
        expect(titles(page).filter(has_text=PAST[key][:16])).to_have_count(1)


def test_a_past_storys_page_has_the_raw_logs_events_and_dates_and_no_forecast(server, visit):
    page = visit(server, span(41, 36))
    titles(page).filter(has_text=PAST["flood"]).click()
    page.reload()
    logged = [record for record in history() if record["item"] == "flood"]
    first, last = (datetime.fromtimestamp(logged[place]["time"], UTC) for place in (0, -1))
    expect(page.locator("#story h2")).to_have_text(PAST["flood"])
    expect(page.locator(".story-size")).to_have_text(f"{len(logged)} events from {len(logged)} users.")
    expect(page.locator("#story-about")).to_contain_text(f"{first:%-d %b %Y, %H:%M} to {last:%-d %b %Y, %H:%M}")
    assert sum(int(text.split()[0]) for text in page.locator("#story-numbers td").all_text_contents()) == len(logged)
    expect(page.locator("#curve canvas")).to_be_visible()
    expect(page.locator("#future")).to_be_hidden()

    page.get_by_label("Terms").get_by_role("link", name="river", exact=True).click()
    expect(page.locator("#about h2")).to_have_text("river")
    expect(page.locator("#about h2")).to_be_in_viewport()


def test_a_story_breaks_without_a_reload_and_has_the_services_forecast(server, visit):
    page = visit(server, "period=week")
    expect(titles(page).first).to_be_visible()
    post(server, story(now(server) + 5 * HOUR, "meteor", "bright meteor lights harbour", 400))
    card = page.locator("#story-list li").first
    expect(card).to_have_text(re.compile("Bright meteor lights harbour▲ Breaking since .* · 400 events"))
    card.click()
    [row] = server.get("/v1/stories?text=meteor")["stories"]
    expect(page.get_by_label("Examples").first).to_have_text("bright meteor lights harbour")
    expect(page.locator(".story-size")).to_contain_text(
        f"in the end, with a 90% chance of {row['final_size']['low']:,.0f} to"
    )

    page.get_by_role("button", name="Pause").click()
    for label, ahead, words in [("24 h", "24h", "24 hours"), ("7 d", "7d", "7 days")]:
        page.locator("#story-distances").get_by_role("link", name=label).click()
        [forecast] = server.get(f"/v1/forecast?kind=stories&key={row['id']}&ahead={ahead}")["forecasts"]
        low = forecast["quantiles"][0]
        expect(page.locator("#story-expectation")).to_contain_text(f"next {words}, with a 90% chance of {low:,} to")


def test_card_panel_and_list_show_one_moment_of_a_moving_stream(server, visit):
    start = now(server) + HOUR
    records = story(start, "geyser", "sleeping geyser soaks tourists", 900)
    post(server, records[:150])
    page = visit(server, "period=now&find=geyser&key=geyser")
    expect(page.locator("#stories .size")).to_have_text(["150 events"] * 2)
    page.evaluate("""() => {
        window.seen = [];
        const places = "#stories .size, #list tr:has([aria-current]) td.recent, .summary";
        const read = (each) => Number(each.textContent.match(/\\d+/)[0]);
        const note = () => seen.push([...document.querySelectorAll(places)].map(read));
        new MutationObserver(note).observe(document.body, { subtree: true, childList: true });
    }""")
    sent = 150
    while sent < len(records):  # several posts in each snapshot's second
        server.client.post("/v1/events", json=records[sent : (sent := sent + 10)])
        page.wait_for_timeout(50)
    expect(page.locator(".summary")).to_contain_text("900 events")
    seen = {tuple(figures) for figures in page.evaluate("seen")}
    assert len(seen) > 1 and all(figures == figures[:1] * 4 for figures in seen), seen


def test_every_story_is_found_by_its_title_and_texts_stay_text(server, visit):
    page = visit(server)
    stories = server.get("/v1/stories")["stories"]
    assert len(stories) >= len(PAST)
    for row in stories:
        page.get_by_label("Search stories").fill(row["title"])
        expect(page.locator("#story-list h3")).to_contain_text(row["title"])
        expect(page.locator(f'#story-list [data-focus="list {row["id"]}"]')).to_have_text(row["title"])
    page.get_by_label("Search stories").fill("Headline, odd")
    expect_stories(page, "markup")
    titles(page).click()
    expect(page.locator("#story .examples")).to_have_text(f"odd headline holds {MARKUP}")
    assert page.locator("main img").count() == 0


def test_spans_are_picked_by_dragging_and_by_earlier_and_later(server, visit):
    page = visit(server, span(44, 4))
    expect_stories(page, *PAST)
    box = page.locator("#track").bounding_box()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 5, steps=3)
    page.mouse.up()
    expect_stories(page, "eclipse", "markup")
    page.get_by_role("link", name="Earlier").click()
    expect_stories(page, "strike", "merger")
    page.get_by_role("link", name="Later").click()
    expect_stories(page, "eclipse", "markup")
    page.locator("#bars a", has_text="eclipse").locator("path").click()
    expect(page.locator(".reading #story h2")).to_have_text(PAST["eclipse"])


def test_on_a_phone_a_link_opens_a_segments_story_and_a_wrong_one_leads_back(server, visit):
    [row] = server.get("/v1/stories?segment=en&text=merger")["stories"]
    page = visit(server, f"story={row['id']}", width=340)
    expect(page.locator("#story h2")).to_have_text(PAST["merger"])
    expect(page.get_by_label("Segment")).to_have_value("en")
    expect(page.locator("#curve canvas")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.goto(f"{server.url}/#story=unheard")
    expect(page.locator("#story")).to_contain_text("There is no such story")
    page.get_by_role("link", name="All stories").tap()
    expect(titles(page).first).to_be_in_viewport()


def test_an_alerts_link_opens_its_story_while_it_goes_on_and_afterwards(visit, tmp_path):
    sent = tmp_path / "alerts.jsonl"
    options = ["--clock", "event", "--title", "title", "--alerts", sent, "--public-url", "https://news.example"]
    with Server(*options) as server:
        post(server, steady(T0, 30))
        post(server, story(T0 + 30 * HOUR, "hail", "giant hail smashes greenhouses"))
        assert len(server.get("/v1/alerts")["alerts"]) == 1
        message = json.loads(server.until(lambda: sent.exists() and sent.read_text()).splitlines()[0])
        page = visit(server, message["link"].removeprefix("https://news.example/#"))
        expect(page.locator(".reading #story h2")).to_have_text("Giant hail smashes greenhouses")
        expect(page.locator("#future")).to_be_visible()
        post(server, steady(T0 + 31 * HOUR, 30))
        expect(page.locator(".story-size")).to_have_text("150 events from 150 users.")
        expect(page.locator("#future")).to_be_hidden()
        page.get_by_role("link", name="All stories").click()
        expect(names(page).first).to_be_visible()
