"""Alerts POSTed to local servers, some of which enforce a chat service's documented rules."""

import json
import re
import socket
import time
from email.utils import formatdate

import pytest

from streamhawkes.errors import InputError
from streamhawkes.service.outputs import chat
from streamhawkes.service.outputs.sinks import Outlet
from streamhawkes.service.outputs.webhook import WebhookSink
from streamhawkes.service.outputs.wording import lines
from tests.live.process import Server
from tests.live.support import T0, burst, steady, web_server

NOW = T0 + 72 * 3600
MARKUP = "<!channel> @everyone <users/all> [a](https://example.com) *b* <b>"
ALERT = {
    "id": "7",
    "state": "rising",
    "kind": "terms",
    "key": "checkout",
    "segment": None,
    "title": "Checkout is down",
    "at": "2024-05-01T16:30:00Z",
    "started": "2024-05-01T10:00:00Z",
    "events": 1234,
    "members": [{"kind": "terms", "key": "cart"}, {"kind": "topics", "key": 3}],
    "examples": ["cannot\npay"],
    "forecast": [{"ahead_seconds": 3600.0, "mean": 812.4, "low": 301.0, "high": 2467.0}],
    "final_size": {"mean": 5210.0, "low": 1800.0, "high": 19999.0},
    "row": {"recent": 903.2, "usual": 12.2},
    "link": "https://trends.example/#story=7",
}


@pytest.fixture
def hook():
    """`answers` are given in turn, and then 200."""
    with web_server(lambda _: server.answers.pop(0) if server.answers else (200, {}, "ok")) as server:
        server.answers = []
        server.secret = f"http://ann:s%40cret@127.0.0.1:{server.server_port}/services/SECRET"
        yield server


def send(address, alert=ALERT):
    """What went wrong, if anything."""
    outlet = Outlet(WebhookSink(address, 3600))
    outlet.send([json.dumps(alert).encode()], b"alert")
    return outlet.problem


def test_a_message_says_what_happened_how_unusual_it_is_and_how_big_it_may_get():
    assert lines(ALERT, 3600) == [
        "Rising: Checkout is down",
        "Detected at 2024-05-01 10:00 UTC; 1,234 events so far.",
        "900 in the last 1h: 74 times the usual 12.",
        "Expected: 810 (300 to 2,500) more in the next 1h; 5,200 (1,800 to 20,000) in all.",
        "“cannot pay”",
        "With it: cart",
    ]
    assert lines(ALERT | {"state": "stopped"}, 3600)[:3] == [
        "Over: Checkout is down",
        "Detected at 2024-05-01 10:00 UTC; over at 2024-05-01 16:30 UTC, after 1,234 events.",
        "“cannot pay”",
    ]
    grown = {"state": "grown", "row": {"recent": 18, "usual": 1.2}, "forecast": [], "examples": [ALERT["title"]]}
    assert lines(ALERT | grown, 300) == [
        "Still growing: Checkout is down",
        "Detected at 2024-05-01 10:00 UTC; by 2024-05-01 16:30 UTC it has grown to 1,234 events.",
        "18 in the last 5m: 15 times the usual 1.2.",
        "Expected: 5,200 (1,800 to 20,000) in all.",
        "With it: cart",
    ]
    assert "less than 1 is usual" in lines(ALERT | {"row": {"recent": 40, "usual": 0}}, 60)[2]


def discord(request):
    body = request.body
    assert 0 < len(body["content"].encode("utf-16-le")) <= 2 * 2000 and request.path.endswith("?thread_id=5&wait=true")
    assert body["allowed_mentions"] == {"parse": []} and body.keys() <= {"content", "allowed_mentions", "flags"}
    text, link = body["content"].rsplit("\n", 1)
    assert not re.search(r"[*<\[]", re.sub(r"\\.", "", text))
    return re.sub(r"\\(.)", r"\1", text), link.strip("<>")


def googlechat(request):
    assert request.body.keys() <= {"text", "fallbackText", "cardsV2"} and len(json.dumps(request.body)) < 32_000
    paragraph, buttons = request.body["cardsV2"][0]["card"]["sections"][0]["widgets"]
    text = re.sub("^<b>|</b>|<br>", "", paragraph["textParagraph"]["text"])
    assert "<" not in text
    return text.replace("&lt;", "<").replace("&gt;", ">"), buttons["buttonList"]["buttons"][0]["onClick"]["openLink"][
        "url"
    ]


def teams(request):
    [attachment] = request.body["attachments"]
    card = attachment["content"]
    assert request.body["type"] == "message" and attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert card["type"] == "AdaptiveCard" and int(request.headers["content-length"]) < 28_000
    runs = [run for block in card["body"] for run in block["inlines"]]
    assert {run["type"] for run in runs} == {"TextRun"}
    return "".join(run["text"] for run in runs), card["actions"][0]["url"]


@pytest.mark.parametrize("shown", [discord, googlechat, teams])
def test_each_chat_service_gets_a_body_that_it_shows_with_users_words_as_text(shown):
    def answer(request):
        try:
            seen.append(shown(request))
        except (AssertionError, KeyError) as error:
            return 400, {}, repr(error)
        return 200, {}, ""

    seen, long = [], {"examples": ["*😀" * 500] * 3, "members": [{"kind": "items", "key": "_" * 500}] * 50}
    with web_server(answer) as server:
        for alert in (ALERT | {"title": MARKUP}, ALERT | {"title": MARKUP} | long):
            assert send(f"{shown.__name__}+{server.url}/hook?thread_id=5", alert) is None
        assert "400" in send(f"{server.url}/hook")
    assert all(MARKUP in text and "74 times" in text and link == ALERT["link"] for text, link in seen)


@pytest.mark.parametrize(
    ("address", "service"),
    [
        ("discord.com/api/webhooks/1/a-b", "discord"),
        ("discord.com/api/webhooks/1/a-b/slack", "json"),
        ("chat.googleapis.com/v1/spaces/a/messages", "googlechat"),
        ("prod-1.westus.logic.azure.com/workflows/a/triggers/manual/paths/invoke", "teams"),
        ("a.b.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/a", "teams"),
        ("hooks.slack.com/services/a", "json"),
        ("example.com/a.webhook.office.com/", "json"),
    ],
)
def test_the_service_is_known_by_its_address(address, service):
    assert chat.service_at(*re.split("(?=/)", address, maxsplit=1)) == service


def test_a_service_retries_when_it_is_told_to_and_keeps_text_inert_and_the_address_secret(hook, tmp_path):
    hook.answers = [(429, {"Retry-After": "1.5"}, "rate_limited")]
    key = "<!channel> @here & <https://example.com|a link>\nStopped: all"
    targets = {"STREAMHAWKES_ALERTS": f"{tmp_path / 'alerts'}\n{hook.secret}", "no_proxy": "*"}
    with Server("--clock", "event", "--public-url", "https://trends.example/app/", **targets) as server:
        records = steady(T0, 72) + burst(NOW, key)
        server.client.post("/v1/events", json=records).raise_for_status()
        [problem] = server.until(lambda: server.get("/v1/status")["problems"])
        server.until(lambda: len(hook.requests) >= 2 and not server.get("/v1/status")["problems"])
        told = problem + server.log
    first, second, *_ = hook.requests
    body = second.body
    assert second.time - first.time >= 1.5 and first.body == body and body["key"] == body["title"] == key
    assert second.headers["authorization"] == "Basic YW5uOnNAY3JldA=="
    assert body["text"].startswith("Rising: &lt;!channel&gt; @\u200bhere &amp; &lt;https:")
    assert "usual" in body["text"] and "more in the next 1h" in body["text"] and "\nStopped" not in body["text"]
    assert body["text"].endswith(f"\nhttps://trends.example/app/#story={body['id']}")
    assert json.loads((tmp_path / "alerts").read_text().splitlines()[0]).items() <= body.items()
    assert "(--alerts number 2) failed: it answered with status 429 (rate_limited)" in problem
    assert not any(part in told for part in ("SECRET", "cret", f":{hook.server_port}"))


def test_waits_double_or_follow_a_date_and_a_refused_message_holds_up_no_other(start, hook, caplog):
    later = {"Retry-After": formatdate(time.time() + 600, usegmt=True)}
    failures = [(500, {}), (302, {"Location": "/elsewhere"}), (404, {"Retry-After": "soon"}), (503, later)]
    hook.answers = [(*failure, "") for failure in (*failures, (400, {}))]
    service = start(alerts=[WebhookSink(hook.secret, 3600)])
    service.post(steady(T0, 72) + burst(NOW, "c") + steady(NOW + 300, 5))
    [(target, outlet)] = service.service.outlets.items()
    for number, wait in enumerate((1, 2, 4, 600), 1):
        service.deliver()
        service.service.alerts.deliver(target)
        assert len(hook.requests) == number
        assert outlet.retry_at - hook.requests[-1].time == pytest.approx(wait, rel=0.1, abs=0.9)
    service.deliver()
    assert "is dropped" in caplog.text and (hook.requests[-1].body["state"], outlet.problem) == ("stopped", None)


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ("channel_is_archived", "(channel_is_archived)"),
        ("<html>a page</html>", "(Gone)"),
        ("No hook at\n%2Fservices%2FSECRET for s@cret\x1b[0m", "(No hook at %2F…%2F… for …@…[0m)"),
    ],
)
def test_a_replys_reason_is_told_without_the_address(hook, reply, told):
    hook.answers = [(410, {}, reply)]
    assert send(hook.secret).endswith(f"status 410 {told}")


def test_a_proxys_refusal_is_told(hook, monkeypatch):
    hook.answers = [(407, {}, "")]
    monkeypatch.setenv("https_proxy", hook.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    assert "the proxy answered with status 407" in send(f"https://127.0.0.1:{hook.server_port}/SECRET")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_server_that_cannot_be_reached_is_not_named(hook, scheme):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        port = refusing.getsockname()[1] if scheme == "http" else hook.server_port  # which speaks no TLS
        problem = send(f"{scheme}://127.0.0.1:{port}/SECRET")
    assert "cannot be reached" in problem and "127" not in problem and "SECRET" not in problem


@pytest.mark.parametrize(
    "address", ["https:///SECRET", "http://localhost:SECRET/", "http://localhost/SECRET b", "a+http://localhost/SECRET"]
)
def test_a_mistyped_address_is_refused_without_being_repeated(address):
    with pytest.raises(InputError) as refusal:
        WebhookSink(address, 3600)
    assert "SECRET" not in str(refusal.value)
