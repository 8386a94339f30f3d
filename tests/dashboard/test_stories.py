"""The alerts at the top of the page."""

import re

from playwright.sync_api import expect

from tests.dashboard.support import HOUR, MARKUP, now, post, story


def titles(page):
    return page.locator(".story:visible h3")


def test_a_story_breaks_without_a_reload_with_its_examples_members_and_forecast(server, visit):
    page = visit(server)
    expect(titles(page).first).to_be_visible()
    post(server, story(now(server) + HOUR, "meteor", "bright meteor lights harbour", 400))
    card = page.locator(".story").first
    expect(card.locator("h3")).to_have_text("Bright meteor lights harbour")
    expect(card).to_contain_text("Rising since")
    expect(card).to_contain_text("400 events so far")
    expect(card.get_by_label("Examples")).to_have_text("bright meteor lights harbour")
    expect(card.locator("canvas")).to_be_visible()

    page.get_by_role("button", name="Pause").click()
    for label, ahead, words in [("24 h", "24h", "24 hours"), ("7 d", "7d", "7 days")]:
        page.locator("#story-distances").get_by_role("link", name=label).click()
        [forecast] = server.get(f"/v1/forecast?key=meteor&ahead={ahead}&quantiles=0.05,0.95")["forecasts"]
        low, high = forecast["quantiles"]
        shown = f"{high:,}" if high < 100_000 else f"{high / 1000:.0f}K"
        expect(card).to_contain_text(f"more in the next {words}, most likely {low:,} to {shown}.")

    card.get_by_label("Members").get_by_role("link", name="harbour", exact=True).click()
    expect(page.locator("#about h2")).to_have_text("harbour")
    expect(page.locator("#about h2")).to_be_in_viewport()


def test_the_timeline_and_its_links_look_back_and_texts_stay_text(server, visit):
    page = visit(server)
    alerts = server.get("/v1/alerts")["alerts"]
    expect(page.locator("#timeline a")).to_have_count(len(alerts))
    page.locator("#timeline a", has_text="Odd headline").locator("rect").click()
    past = [f"Odd headline holds {MARKUP}", "Solar eclipse draws crowds", "Bank merger wins approval"]
    expect(titles(page)).to_have_text(past)
    expect(page.locator(".story").first.get_by_label("Examples")).to_have_text(f"odd headline holds {MARKUP}")
    expect(page.locator(".story .label").first).to_have_text(re.compile(r"\d+ Nov, \d\d:\d\d to \d+ Nov, \d\d:\d\d"))
    assert page.locator("main img").count() == 0
    page.get_by_role("link", name="Earlier").click()
    expect(titles(page)).to_have_text(["Rail strike halts trains", "River flood closes bridge"])
    page.get_by_role("link", name="Later").click()
    expect(titles(page)).to_have_text(past)


def test_looking_back_goes_past_the_alerts_that_are_fetched_first(server, visit):
    """The service's answer is replaced by 150 copies of one of its alerts, of which it gives the newest `limit`."""
    answer = server.get("/v1/alerts")
    alerts = [answer["alerts"][0] | {"id": f"id{number}", "title": f"Story {number}"} for number in range(150)]
    page = visit(server, "story=id52")

    def newest(route):
        route.fulfill(json=answer | {"alerts": alerts[-int(route.request.url.rpartition("=")[2]) :]})

    page.route("**/v1/alerts?*", newest)
    expect(titles(page)).to_have_text(["Story 52", "Story 51", "Story 50"])
    page.get_by_role("link", name="Earlier").click()
    expect(titles(page)).to_have_text(["Story 49", "Story 48", "Story 47"])
    expect(page.locator("#timeline a")).to_have_count(50)
