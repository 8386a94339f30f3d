from playwright.sync_api import expect

from tests.dashboard.support import HOUR, names, now, post, state, story, titles


def test_a_paused_page_keeps_its_moment_through_searches_rows_and_segments(server, visit):
    listed = [row["key"] for row in server.get("/v1/snapshot")["items"]]
    assert "dormant" not in listed
    page = visit(server)
    expect(state(page)).to_have_text("Live")
    expect(titles(page).first).to_be_visible()
    with page.expect_response(lambda response: "segment=en" in response.url):
        page.get_by_role("button", name="Pause").click()
    time = page.locator("#connection time").text_content()
    stories = page.locator("#story-list").text_content()

    start = now(server) + HOUR
    post(server, story(start, "dormant", "old tapes found") + story(start + 200, "dormouse", "rare dormouse seen"))
    page.get_by_label("Search the list").fill("dorm")
    expect(names(page)).to_have_text(["dormant"])
    expect(page.locator("#list")).to_contain_text("Resume to see 1 more")
    names(page).click()
    expect(page.locator("#list td.recent")).to_have_text("0")
    expect(page.locator(".summary")).to_contain_text("0 events in the last hour")
    expect(page.locator("#expectation")).to_contain_text("Resume to look further ahead")
    assert page.locator("#story-list").text_content() == stories

    page.get_by_label("Search the list").fill("")
    expect(page.locator("#list h2")).to_contain_text("Furthest above usual")
    page.get_by_label("Segment").select_option("en")
    expect(page.locator("#tiles")).to_contain_text("in all segments")
    expect(page.locator("#connection")).to_have_text(f"Paused{time}")
    assert "Rare dormouse seen" not in names(page).all_text_contents()

    page.get_by_role("button", name="Resume").click()
    expect(names(page).filter(has_text="Rare dormouse seen")).to_be_visible()


def test_a_paused_story_keeps_its_size_and_forecast_in_a_segment(server, visit):
    start = now(server) + HOUR
    post(server, story(start, "tornado", "tornado wrecks farm village"))
    page = visit(server, "period=now&find=tornado")
    expect(page.locator("#story-expectation")).to_contain_text("Expect about")
    [own] = server.get("/v1/stories?segment=en&text=tornado")["stories"]
    with page.expect_response(lambda response: f"key={own['id']}&segment=en" in response.url):
        page.get_by_role("button", name="Pause").click()

    post(server, story(start + 150, "tornado", "tornado wrecks farm village"))
    page.get_by_label("Segment").select_option("en")
    expect(page.locator("#tiles")).to_contain_text("in all segments")
    expect(page.locator("#stories .size")).to_have_text(["150 events"] * 2)
    expect(page.locator("#story-expectation")).to_contain_text("Expect about")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#stories .size")).to_have_text(["300 events"] * 2)
