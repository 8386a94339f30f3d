"""Real clients against one real service."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.live.process import Server
from tests.live.support import message, program


@pytest.fixture(scope="module")
def server():
    with Server("--clock", "event") as started:
        started.get("/readyz")
        yield started


def await_count(server, key, count):
    server.until(lambda: server.get(f"/v1/forecast?key={key}").get("row", {}).get("count") == count)


def test_curl_may_offer_http2(server):
    command = [program("curl"), "-sS", "--http2", "--noproxy", "*", f"{server.url}/v1/events", "--data-binary", "@-"]
    many = b"\n".join([message("curl")] * 40_000)  # over a megabyte, for which curl waits for `100 Continue`
    for body, count, more in (
        (message("curl"), 1, []),
        (many, 40_000, []),
        (many, 40_000, ["-HTransfer-Encoding:chunked"]),
    ):
        assert json.loads(subprocess.check_output([*command, *more], input=body))["accepted"] == count
    await_count(server, "curl", 80_001)


def test_javas_client_may_offer_http2_twice_on_one_connection(server):
    command = [program("java"), "-XX:TieredStopAtLevel=1", Path(__file__).with_name("Post.java")]
    answers = subprocess.check_output([*command, f"{server.url}/v1/events", message("java"), message("java")])
    assert [json.loads(line)["accepted"] for line in answers.splitlines()] == [1, 1]
    await_count(server, "java", 2)


def test_connect_is_refused(server):
    with socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=60) as client:
        client.sendall(b"CONNECT %b HTTP/1.1\r\n\r\n" % server.client.base_url.netloc)
        assert client.recv(100).startswith(b"HTTP/1.1 400")


def test_requests_that_arrive_together_each_get_their_own_answer(server):
    def post(number):
        records = [{"item": "together"}] * (number % 3) + [{"item": "a", "time": f"bad {number}"}] * (number % 2)
        return server.client.post("/v1/events", json=records).json()

    with ThreadPoolExecutor(16) as clients:
        answers = list(clients.map(post, range(120)))
    for number, answer in enumerate(answers):
        assert answer.get("accepted", 0) == number % 3
        assert (f"record {number % 3 + 1}: cannot read the time 'bad {number}'" in str(answer)) == number % 2
    await_count(server, "together", 120)
