from playwright.sync_api import expect

from tests.live.process import Server

TOKEN = "a-token-of-enough-length"


def test_from_locked_to_empty_warming_disconnected_and_live_again(visit):
    with Server(STREAMHAWKES_TOKEN=TOKEN) as server:
        page = visit(server)
        for token in ("wrong", TOKEN):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("#refusal")).to_have_text(
                "" if token == TOKEN else "The service did not accept that token."
            )
        expect(page.locator("#empty")).to_be_visible()
        expect(page.locator("#empty pre")).to_contain_text(f"{server.url}/v1/events")

        server.client.post("/v1/events", json=[{"item": "noodles"}], headers={"authorization": f"Bearer {TOKEN}"})
        expect(page.locator("#list tbody a")).to_have_text(["noodles"])
        expect(page.locator("#notices")).to_contain_text("Warming up")
        assert not any(word in page.inner_text("main") for word in ("null", "undefined", "NaN"))

    expect(page.locator("#connection")).to_contain_text("Disconnected")
    expect(page.locator("#list tbody a")).to_be_visible()
    with Server("--port", server.url.rpartition(":")[2], STREAMHAWKES_TOKEN=TOKEN):
        expect(page.locator("#connection")).to_contain_text("Live")
        expect(page.locator("#empty")).to_be_visible()
