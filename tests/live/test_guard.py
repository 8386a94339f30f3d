"""Who is let in."""

import pytest

from streamhawkes.errors import InputError
from streamhawkes.service.http.guard import check_exposure
from tests.live.support import message

TOKEN = "0123456789abcdef"
BEARER = {"authorization": f"Bearer {TOKEN}"}


def statuses(service, headers):
    """Of a read and of a write."""
    service.tick()
    read = service.client.get("/v1/snapshot", headers=headers)
    assert "access-control-allow-origin" not in read.headers
    return read.status_code, service.client.post("/v1/events", content=message("a"), headers=headers).status_code


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "[::1]:8080"}, 200),
        ({"host": "127.0.0.1:8080", "origin": "http://127.0.0.1:8080", "sec-fetch-site": "same-origin"}, 200),
        ({"origin": "https://other.example", "content-type": "text/plain"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "rebound.example:8080", "sec-fetch-site": "same-origin"}, 403),
        ({"host": "localhost.rebound.example"}, 403),
    ],
)
def test_another_sites_page_can_neither_read_nor_post(start, headers, status):
    assert statuses(start(), headers) == (status, status)


def test_with_a_token_only_the_probes_are_open(start):
    service = start(token=TOKEN)
    assert statuses(service, {}) == statuses(service, {"authorization": "Bearer é".encode()}) == (401, 401)
    assert statuses(service, BEARER | {"host": "trends.example"}) == (200, 200)
    paths = ("/healthz", "/readyz", "/metrics", "/v1/stream", f"/v1/status?token={TOKEN}")
    assert [service.client.get(path).status_code for path in paths] == [200, 200, 401, 401, 401]


def test_a_browser_trades_the_token_for_a_cookie_that_only_reads(start):
    service = start(token=TOKEN)
    assert service.client.post("/v1/session").status_code == 401
    cookie = service.client.post("/v1/session", headers=BEARER).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
    assert statuses(service, {}) == (200, 401)
    assert statuses(service, {"sec-fetch-site": "same-site"}) == (403, 403)


def test_two_services_on_one_host_sign_in_and_out_apart(start):
    service = start(token=TOKEN)
    ports = [{"host": f"localhost:{port}"} for port in (8080, 8081)]
    for port in ports:
        service.client.post("/v1/session", headers=BEARER | port)
    assert len(service.client.cookies) == 2
    assert service.client.post("/v1/sign-out", headers={"sec-fetch-site": "cross-site"}).status_code == 403
    assert service.client.post("/v1/sign-out", headers=ports[0]).status_code == 204
    assert [statuses(service, port)[0] for port in ports] == [401, 200]


@pytest.mark.parametrize(("host", "token"), [("0.0.0.0", None), ("::", None), ("", None), ("localhost", "hunter2")])
def test_an_open_address_needs_a_good_token(host, token):
    with pytest.raises(InputError, match="STREAMHAWKES_TOKEN") as refusal:
        check_exposure(host, token)
    assert "hunter2" not in str(refusal.value)
