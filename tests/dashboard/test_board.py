"""The list, a key's panel and the groups, in Chromium."""

import re

from playwright.sync_api import expect

from tests.dashboard.support import HOUR, MARKUP, ODD_KEYS, THEMES, WATCH, history, names, now, post
from tests.live.support import burst

PAINTED = """canvas => {
    const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    const probe = new OffscreenCanvas(1, 1).getContext("2d");
    probe.fillStyle = getComputedStyle(canvas).getPropertyValue("--accent");
    probe.fillRect(0, 0, 1, 1);
    const accent = new Uint32Array(probe.getImageData(0, 0, 1, 1).data.buffer)[0];
    return new Uint32Array(data.buffer).filter((pixel) => pixel === accent).length > 500;
}"""


def bars(page):
    return [int(text.split()[1]) for text in page.locator("#numbers td").all_text_contents()[:24]]


def test_a_keys_chart_opens_with_the_services_figures_in_either_scheme(server, visit):
    page = visit(server, "by=forecast")
    key = [row["key"] for row in server.get("/v1/trending?by=forecast")["rows"] if "-" in row["key"]][1]
    page.locator("#list").get_by_role("link", name=f"On {key}").click()
    expect(page.locator("#about h2")).to_have_text(f"On {key}")

    row = server.get(f"/v1/forecast?key={key}")["row"]
    expect(page.locator(".summary")).to_contain_text(f"{row['forecast_low']:.0f} to {row['forecast_high']:.0f}")
    assert bars(page) == row["history"]
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        server.until(lambda: page.locator("#history canvas").evaluate(PAINTED))
    page.locator("#history .u-over").hover()
    expect(page.locator("#history figcaption")).to_have_text(re.compile(r"1.h to .*: about \d+ events?"))


def test_one_event_is_one_bar_of_one(server, visit):
    page = visit(server, "key=single")
    expect(page.locator("#about h2")).to_have_text("single")
    assert sorted(bars(page)) == sorted(server.get("/v1/forecast?key=single")["row"]["history"]) == [0] * 23 + [1]


def test_keys_titles_segments_and_searches_stay_text(server, visit):
    page = visit(server)
    page.get_by_label("Segment").select_option(MARKUP)
    expect(names(page)).to_have_count(len(ODD_KEYS) + 1)
    assert sorted(names(page).all_text_contents()) == sorted([*ODD_KEYS, MARKUP])
    for link in names(page).all():
        link.click()
        expect(link).to_have_attribute("aria-current", "true")
        expect(page.locator("#about h2")).to_have_text(link.text_content())
    page.get_by_label("Search the list").fill(MARKUP)
    expect(page.locator("#list h2")).to_contain_text(MARKUP)
    assert page.locator("main img, select img").count() == 0
    assert page.title() == "streamhawkes"


def test_search_and_links_reach_keys_beyond_the_lists(server, visit):
    assert "forgotten" not in [row["key"] for row in server.get("/v1/snapshot")["items"]]
    page = visit(server, "key=forgotten")
    expect(page.locator("#about h2")).to_have_text("forgotten")
    page.goto(f"{server.url}/#key=unheard")
    expect(page.locator("#about")).to_contain_text("not among the tracked items")
    page.get_by_label("Search the list").fill("FORGOT")
    expect(names(page)).to_have_text(["forgotten"])
    page.get_by_label("Search the list").fill("unheard")
    expect(page.locator("#list")).to_contain_text("None of the tracked items matches")


def test_search_puts_the_exact_match_first_and_folds_as_terms_do(server, visit):
    page = visit(server)
    for text, found in {
        "github.com": ["github.com", "gist.github.com"],
        "go": ["go", "google", "forgotten"],
        "volcano island": ["island of the volcano"],
        "İstanbul": ["istanbul"],
        "NHK": [re.compile("ＮＨＫ|nhk", re.IGNORECASE)],
    }.items():
        page.evaluate("text => location.hash = new URLSearchParams({search: text})", text)
        expect(names(page)).to_have_text(found)


def test_a_searched_row_and_its_panel_agree_while_a_story_breaks(server, visit):
    start = now(server)
    post(server, burst(start, "quake", 10))
    page = visit(server, "search=quake&key=quake")
    expect(names(page)).to_have_text(["quake"])
    page.evaluate("""() => {
        window.pairs = [];
        const read = (selector) => document.querySelector(selector).textContent.match(/\\d+/)[0];
        const note = () => pairs.push([read("#list td.recent"), read(".summary")]);
        note();
        new MutationObserver(note).observe(document.body, { subtree: true, childList: true });
    }""")
    post(server, burst(start + 10, "quake", 90))
    expect(page.locator(".summary")).to_contain_text("100 events")
    assert {tuple(pair) for pair in page.evaluate("pairs")} == {("10", "10"), ("100", "100")}


def test_every_topic_is_found_by_its_title_and_by_words_with_commas(server, visit):
    page = visit(server, "kind=topics")
    topics = server.get("/v1/snapshot")["topics"]
    assert len(topics) >= 8
    for text, key in [*((row["title"], row["key"]) for row in topics), ("Trains, strike", None)]:
        page.evaluate("search => location.hash = new URLSearchParams({kind: 'topics', search})", text)
        expect(page.locator("#list h2")).to_contain_text(text)
        found = page.locator(f'#list [data-focus="topics {key}"]') if key is not None else names(page)
        expect(found).to_have_count(1)
    expect(names(page)).to_contain_text(["strike"], ignore_case=True)


def test_a_key_has_no_event_before_its_first(server, visit):
    start = now(server)
    post(server, [*burst(start + 1, "premiere", 200), {"time": start + 2.97 * HOUR, "item": "sequel"}])
    page = visit(server, "key=premiere")
    expect(page.locator("#about h2")).to_have_text("premiere")
    assert bars(page)[:21] == [0] * 21 and sum(bars(page)) == 200


def test_watches_have_a_tab_with_their_counts(server, visit):
    page = visit(server)
    page.get_by_role("link", name="Watches").click()
    expect(names(page)).to_have_count(2)
    names(page).filter(has_text=WATCH).click()
    expect(page.locator("#about h2")).to_have_text(WATCH)
    matches = sum(record.get("text") in (THEMES["jazz"], THEMES["ski"]) for record in history())
    expect(page.locator("#figures")).to_contain_text(f"All events{matches:,}")
    names(page).filter(has_text="All events").click()
    expect(page.locator("#figures")).to_contain_text(f"All events{server.get('/v1/status')['events']:,}")


def test_the_apis_description_is_a_page_with_every_endpoint(server, visit):
    page = visit(server, width=340)
    page.get_by_role("link", name="the HTTP API").click()
    paths = server.get("/openapi.json")["paths"]
    endpoints = [f"{method.upper()} {path}" for path in paths for method in paths[path]]
    expect(page.locator("details:not([id]) > summary > code")).to_have_text(endpoints)
    page.get_by_text("GET /v1/stories", exact=True).click()
    expect(page.locator("details[open]")).to_contain_text("Only those that began by this time.")
    page.get_by_role("link", name="StoriesAnswer").click()
    expect(page.locator("#StoriesAnswer").get_by_role("link", name="StoryRow")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_a_topic_leads_to_its_words_and_back(server, visit):
    page = visit(server, "kind=topics")
    names(page).filter(has_text="jazz").first.click()
    page.locator("#figures").get_by_role("link", name="piano", exact=True).click()
    expect(page.locator("#about h2")).to_have_text("piano")
    expect(page.locator("#kinds [aria-current]")).to_have_text("Terms")
    page.go_back()
    expect(page.locator("#kinds [aria-current]")).to_have_text("Topics")


def test_groups_are_named_after_their_members_and_hidden_where_there_are_none(server, visit):
    page = visit(server)
    card = page.locator("#groups article").filter(has=page.locator("h3", has_text="jazz"))
    expect(card.locator("h3")).to_have_text(re.compile(r"On jazz-\d\sand \d+ more"))
    expect(card.get_by_role("link")).to_have_text([re.compile(r"jazz-\d")] * 5)
    expect(card.get_by_role("listitem").first).to_have_text(re.compile(r"→\sitself\d\d"))
    page.get_by_label("Segment").select_option(MARKUP)
    expect(page.get_by_role("heading", name="What sets off what")).to_be_hidden()


def test_the_focus_stays_on_its_key_when_that_drops_out_of_the_list(server, visit):
    page = visit(server)
    expect(names(page).first).to_be_visible()
    for key in ["/"] + ["ArrowDown"] * 11:
        page.keyboard.press(key)
    expect(names(page).nth(10)).to_be_focused()
    chosen = page.locator(":focus").text_content()
    start = now(server)
    post(server, [record for number in range(40) for record in burst(start, f"comet{number}", 3)])
    expect(names(page).nth(12)).to_be_focused()
    expect(page.locator(":focus")).to_have_text(chosen)
    page.keyboard.press("Enter")
    expect(page.locator("#about h2")).to_have_text(chosen)


def test_on_a_phone_nothing_overflows_and_back_returns_to_the_row(server, visit):
    page = visit(server, f"segment={MARKUP}", width=340)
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
    expect(link).to_be_in_viewport()
