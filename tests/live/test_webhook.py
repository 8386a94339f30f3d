"""Alerts POSTed to a local server that answers as each test tells it."""

import json
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from streamhawkes.errors import InputError
from streamhawkes.service.outputs.sinks import Outlet
from streamhawkes.service.outputs.webhook import WebhookSink
from tests.live.process import Server
from tests.live.support import T0, burst, steady

NOW = T0 + 72 * 3600


@pytest.fixture
def hook():
    """`answers` are given in turn, and then 200. `requests` are those that came, with their times."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status, headers = server.answers.pop(0) if server.answers else (200, {})
            server.requests.append((time.monotonic(), self.headers, body))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers = []
        server.requests = []
        server.url = f"http://ann:s%40cret@127.0.0.1:{server.server_port}/services/SECRET"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def rising(start, hook):
    """A service with one alert waiting for the hook."""
    (service := start(alerts=WebhookSink(hook.url))).post(steady(T0, 72) + burst(NOW, "c"))
    return service.service


def test_a_service_retries_when_it_is_told_to_and_keeps_text_inert_and_the_address_secret(hook):
    hook.answers = [(429, {"Retry-After": "2"})]
    title = "<!channel> @here & <https://example.com|a link>\nStopped: all"
    with Server("--clock", "event", STREAMHAWKES_ALERTS=hook.url, no_proxy="*") as server:
        records = steady(T0, 72) + [record | {"title": title} for record in burst(NOW, "c")]
        server.client.post("/v1/events", json=records).raise_for_status()
        [problem] = server.until(lambda: server.get("/v1/status")["problems"])
        server.until(lambda: len(hook.requests) == 2 and not server.get("/v1/status")["problems"])
        told = problem + server.log
    (first, _, refused), (second, headers, body) = hook.requests
    assert second - first >= 2 and refused == body and (body["key"], body["title"]) == ("c", title)
    assert (headers["content-type"], headers["authorization"]) == ("application/json", "Basic YW5uOnNAY3JldA==")
    assert body["text"].startswith("Rising: &lt;!channel&gt; @\u200bhere &amp; &lt;https:")
    assert "In the next 1h: about" in body["text"] and "\nStopped" not in body["text"]
    assert "429" in problem and not any(part in told for part in ("SECRET", "cret", f":{hook.server_port}"))


def test_waits_double_or_follow_a_date_and_a_redirect_is_no_delivery(rising, hook):
    later = {"Retry-After": formatdate(time.time() + 600, usegmt=True)}
    hook.answers = [(500, {}), (302, {"Location": "/elsewhere"}), (404, {"Retry-After": "soon"}), (503, later)]
    outlet = rising.outlets["alerts"]
    for number, wait in enumerate((1, 2, 4, 600), 1):
        for _ in range(2):
            rising.alerts.deliver()
        assert len(hook.requests) == number
        assert outlet.retry_at - hook.requests[-1][0] == pytest.approx(wait, rel=0.1, abs=0.9)
        outlet.retry_at = 0
    rising.alerts.deliver()
    assert (len(hook.requests), outlet.problem) == (5, None)


def test_a_message_that_is_refused_does_not_hold_up_the_others(rising, hook, caplog):
    hook.answers = [(400, {})]
    for _ in range(2):
        rising.alerts.deliver()
    assert len(hook.requests) == 1 and "is dropped" in caplog.text


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_server_that_cannot_be_reached_is_not_named(rising, hook, scheme):
    [(_, message)] = rising.alerts.recent
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        port = refusing.getsockname()[1] if scheme == "http" else hook.server_port  # which speaks no TLS
        outlet = Outlet(WebhookSink(f"{scheme}://127.0.0.1:{port}/SECRET"))
        assert outlet.send([message], b"alert")
    assert "cannot be reached" in outlet.problem and "127" not in outlet.problem and "SECRET" not in outlet.problem


@pytest.mark.parametrize("address", ["https:///SECRET", "http://localhost:SECRET/", "http://localhost/SECRET b"])
def test_a_mistyped_address_is_refused_without_being_repeated(address):
    with pytest.raises(InputError) as refusal:
        WebhookSink(address)
    assert "SECRET" not in str(refusal.value)
