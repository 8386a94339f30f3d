"""What the page says of the service and its source: signing in, outages, bad records, and logs that are over."""

import json
import os
import re
import signal
import socket
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from streamhawkes.service.http.api import create_app
from streamhawkes.service.http.server import address, create_server
from streamhawkes.service.runtime.ingest import Ingest
from tests.dashboard.proxy import tls_proxy
from tests.dashboard.support import HOUR, names, post, state, story, titles
from tests.live import broker as brokers
from tests.live.inline import Inline
from tests.live.process import Server, wait_for
from tests.live.support import T0, append, message, produce, program, steady

TOKEN = "a-token-of-enough-length"
BEARER = {"authorization": f"Bearer {TOKEN}"}
SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("followed") / "events.jsonl"
    path.touch()
    return path


@pytest.fixture(scope="module")
def follower(browser, log):
    """A service with a token, which follows `log` on the wall clock."""
    with Server(log, "--horizon", "1h", STREAMHAWKES_TOKEN=TOKEN) as server:
        yield server


def sign_in(page, token=TOKEN):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    return page


def expect_grey(page):
    expect(page.locator("#board")).to_have_css("filter", "grayscale(1)")


def test_signing_in_behind_a_tls_proxy_through_a_cut_connection_and_an_outage(visit, follower, tmp_path):
    with Server(STREAMHAWKES_TOKEN=TOKEN) as server, tls_proxy(server, tmp_path) as proxy:
        page = visit(proxy)
        for wrong in ("wrong", "トークン"):
            expect(sign_in(page, wrong).locator("#refusal")).to_have_text("The service did not accept that token.")
        expect(sign_in(page).locator("#empty")).to_be_visible()
        expect(page.locator("#empty pre")).to_contain_text(f"{proxy.url}/v1/events")
        [cookie] = page.context.cookies()
        assert cookie["secure"] and cookie["httpOnly"] and TOKEN not in cookie["value"]

        server.client.post("/v1/events", json=[{"item": "noodles"}], headers=BEARER)
        expect(names(page)).to_have_text(["noodles"])
        expect(page.locator("#notices")).to_contain_text("Warming up")
        assert not any(word in page.inner_text("main") for word in ("null", "undefined", "NaN", "false"))

        proxy.is_cut = True
        expect(state(page)).to_have_text("Disconnected")
        expect_grey(page)
        expect(names(page)).to_have_text(["noodles"])
        server.client.post("/v1/events", json=[{"item": "soup"}], headers=BEARER)
        proxy.is_cut = False
        expect(names(page)).to_have_count(2)
        expect(state(page)).to_have_text("Live")

        # Another service on this host, which shares the browser's cookies.
        other = sign_in(visit(follower))
        other.get_by_role("button", name="Sign out").wait_for()
        page.reload()
        second = visit(proxy)
        expect(names(second)).to_have_count(2)
        page.get_by_role("button", name="Sign out").click()
        for window in (page, second):
            expect(state(window)).to_have_text("Locked")
            expect(window.get_by_label("Token")).to_be_visible()
            assert "soup" not in window.content()
        other.reload()
        expect(other.get_by_role("button", name="Sign out")).to_be_visible()

        server.process.kill()
        server.process.wait()
        expect(sign_in(page).locator("#refusal")).to_contain_text("does not answer")  # the proxy's 502
        proxy.is_cut = True
        expect(sign_in(page).locator("#refusal")).to_contain_text("does not answer")


def test_a_followed_file_of_bad_records_and_then_of_old_ones(visit, follower, log):
    page = sign_in(visit(follower))
    expect(page.get_by_role("heading", name="No events yet")).to_be_visible()
    append(log, b'{"time": "soon", "item": "a"}\n' * 3)
    expect(page.locator("#unused summary")).to_have_text("No usable events: 3 records rejected")
    expect(page.locator("#reasons li")).to_be_visible()
    expect(page.locator("#reasons li")).to_contain_text(["cannot read the time 'soon'"])
    expect(page.get_by_role("heading", name="No events yet")).to_be_hidden()

    append(log, "abc")
    expect(state(page)).to_have_text("No recent events")
    expect(page.locator("#notices")).to_contain_text("--clock event")
    expect(page.locator("#list")).to_contain_text("None has had an event in the last 24 hours")
    expect(names(page)).to_have_count(0)


def test_a_feed_that_stopped_20_hours_ago_says_so_and_its_story_has_ended(visit):
    stopped = time.time() - 20 * HOUR
    with Server("--title", "title") as server:
        post(server, steady(stopped - 30 * HOUR, 30) + story(stopped, "fog", "thick fog grounds planes"))
        page = visit(server)
        expect(titles(page)).to_have_text(["Thick fog grounds planes"])
        expect(state(page)).to_have_text("No recent events")
        expect(page.locator("#notices")).to_contain_text("The feed is silent.")
        expect(page.locator(".story-size")).to_have_text("150 events from 150 users.")
        assert "going on" not in page.inner_text("#stories").lower()


def test_reasons_for_rejections_outlive_a_restart(visit, tmp_path):
    with Server("--state", tmp_path) as server:
        post(server, [{"time": T0, "item": "a"}])
        server.client.post("/v1/events", json=[{"time": "soon", "item": "a"}, {"time": T0, "item": "b"}])
        server.reach(2)
        server.stop()
    with Server("--state", tmp_path) as server:
        expect(visit(server).locator("#reasons li")).to_have_text([re.compile("1 record: cannot read the time")])


@pytest.fixture
def stepped(tmp_path):
    """A service on a socket, whose parts move only when the test says."""
    with ExitStack() as stack, socket.create_server(("127.0.0.1", 0)) as listener:
        inline = Inline(stack, tmp_path)
        inline.post(steady(T0, 1))
        server = create_server(create_app(inline.service, None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield SimpleNamespace(url=address(listener), inline=inline, ingest=inline.service.ingest)
        inline.service.stopping.set()
        server.should_exit = True
        thread.join()


def test_a_backlog_is_catching_up_and_a_busy_engine_is_delayed(stepped, visit, monkeypatch):
    def becomes(label):
        wait_for(lambda: stepped.inline.tick() or state(page).text_content() == label)

    page = visit(stepped)
    expect(names(page)).to_have_count(5)
    stepped.inline.client.post("/v1/events", json=steady(T0 + HOUR, 1, "z"))
    stepped.ingest._drained_at -= 60
    stepped.inline.service.predictor.predict()
    expect(state(page)).to_have_text("Catching up")
    expect(page.locator("#notices")).to_contain_text("The figures are behind the source")
    expect(page.locator("#tiles")).to_contain_text("wait to be read")
    becomes("Live")
    expect(names(page)).to_have_count(6)

    monkeypatch.setattr(Ingest, "lag_seconds", 0)  # the source has nothing new
    predictor = stepped.inline.service.predictor
    with stepped.ingest.learning:
        predictor.view = replace(predictor.view, taken=predictor.view.taken - 60)
        expect(state(page)).to_have_text("Delayed")
        expect(page.locator("#notices")).to_contain_text("the figures are out of date")
        expect(names(page)).to_have_count(6)
    becomes("Live")


def playing(folder, hours):
    """A service that plays a log of twenty items, an hour a second."""
    seconds = range(0, hours * HOUR, 70)
    append(folder / "events.jsonl", b"".join(message(f"item{n % 20}", time) + b"\n" for n, time in enumerate(seconds)))
    append(folder / "events.jsonl", b'{"time": "soon", "item": "a"}\n')
    return Server(folder / "events.jsonl", "--horizon", "6h", "--speed", HOUR)


@pytest.fixture(scope="module")
def player(browser, tmp_path_factory):
    with playing(tmp_path_factory.mktemp("played"), 1) as server:
        yield server


def test_a_log_that_is_being_played_is_up_to_date_and_the_page_stays_put(visit, tmp_path):
    with playing(tmp_path, 300) as server:
        page = visit(server)
        expect(names(page)).to_have_count(12)
        seen = page.evaluate("""async () => {
            const seen = {};
            const text = (selector) => document.querySelector(selector).textContent;
            while (Object.keys(seen).length < 3) {
                const lag = text("#tiles div:nth-child(2) .note");
                if (text("#connection b") === "Live") seen[text("time")] = [lag, trends.offsetTop];
                await new Promise((resolve) => setTimeout(resolve, 50));
            }
            return Object.values(seen);
        }""")
    assert seen == [["Up to date", seen[0][1]]] * 3


def test_a_played_log_says_when_it_has_ended_and_why_it_rejected_records(visit, player):
    page = visit(player)
    expect(state(page)).to_have_text("Ended")
    expect(page.locator("#notices")).to_contain_text("To play it again, start the service anew, without --state")
    expect(page.locator("#reasons li")).to_have_text([re.compile("1 record: cannot read the time 'soon'")])


def test_on_a_phone_a_row_of_a_scrolled_list_opens_with_back_and_the_notices_in_view(visit, player):
    page = visit(player, width=375)
    expect(state(page)).to_have_text("Ended")
    names(page).last.scroll_into_view_if_needed()
    expect(page.locator("#notices")).not_to_be_in_viewport()
    names(page).last.tap()
    expect(page.get_by_role("link", name="Back to the list")).to_be_in_viewport(ratio=1)
    expect(page.locator("#notices")).to_be_in_viewport(ratio=1)


def test_a_service_that_froze_while_the_tab_was_hidden_is_disconnected(visit, player):
    page = visit(player)
    expect(names(page).first).to_be_visible()
    os.kill(player.process.pid, signal.SIGSTOP)
    try:
        page.evaluate(SET_HIDDEN, True)
        page.evaluate(SET_HIDDEN, False)
        expect_grey(page)
        expect(state(page)).to_have_text("Disconnected")
    finally:
        os.kill(player.process.pid, signal.SIGCONT)
    expect(state(page)).to_have_text("Ended")
    expect(page.locator("#board")).to_have_css("filter", "none")


def test_a_kafka_source_from_empty_to_rejected_live_and_unreachable(visit):
    for name in ("java", "mvn"):
        program(name)
    with brokers.running() as broker, Server(broker.create("events", 2)) as server:
        page = visit(server)
        expect(page.get_by_role("heading", name="No events yet")).to_be_visible()
        produce(broker, "events", {0: [b"{not JSON"] * 2})
        expect(page.locator("#unused summary")).to_have_text("No usable events: 2 records rejected")
        expect(page.locator("#reasons")).to_contain_text("JSON")

        produce(broker, "events", {number: [json.dumps({"item": f"item{number}"}).encode()] for number in (0, 1)})
        expect(names(page)).to_have_count(2)
        expect(state(page)).to_have_text("Live")
        expect(page.locator("#tiles")).to_contain_text("Up to date")

        broker.stop()
        expect(state(page)).to_have_text("Source unreachable")
        expect(page.locator("#notices")).to_contain_text(broker.address)
        expect(page.locator("#tiles")).to_contain_text("The source cannot be reached")
        expect(names(page)).to_have_count(2)
