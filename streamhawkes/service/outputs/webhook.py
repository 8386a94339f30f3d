"""Alerts POSTed to an http or https address. The address is a secret, so no message or error holds any part of it."""

import base64
import errno
import os
import re
import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException, responses
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

import orjson

from streamhawkes.errors import InputError
from streamhawkes.service.outputs import chat, wording
from streamhawkes.service.outputs.sinks import RetryLaterError

TIMEOUT_SECONDS = 10
_LONGEST_RETRY_AFTER = 86400.0
_BAD_MESSAGE = (400, 413, 422)  # statuses that the same message would get again
_REPLY_BYTES = 1 << 16
_REASON_LENGTH = 200


class WebhookSink:
    """The body suits the service at `address`, or the one named before it, as in `teams+https://`."""

    def __init__(self, address: str, horizon_seconds: float, name: str = "the webhook") -> None:
        try:
            parts = urlsplit(address)
            is_valid = bool(parts.hostname) and parts.port != 0 and re.fullmatch(r"[!-~]+", address)
        except ValueError:
            is_valid = False
        if not is_valid:
            raise InputError("--alerts: write the address as https://HOST/PATH, in ASCII and without spaces")
        named, _, scheme = parts.scheme.rpartition("+")
        service = named or chat.service_at(str(parts.hostname), parts.path)
        if service not in chat.BODIES:
            raise InputError(f"--alerts: the word before +{scheme}:// must be one of {', '.join(chat.BODIES)}")
        if service == "discord":  # which otherwise answers before it knows whether the message is saved
            parts = parts._replace(query=urlencode(dict(parse_qsl(parts.query)) | {"wait": "true"}))
        self._address = parts._replace(scheme=scheme, netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._body = chat.BODIES[service]
        self._horizon_seconds = horizon_seconds
        self._name = name
        self._opener = build_opener(_NoRedirects)
        self._headers = {"content-type": "application/json; charset=UTF-8", "user-agent": "streamhawkes"}
        if parts.username is not None:
            credentials = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
        self._secrets = _any_part_of(f"{address.partition('://')[2]} {self._headers.get('authorization', '')[6:]}")

    def __str__(self) -> str:
        return self._name

    def write(self, messages: Sequence[bytes], key: bytes | None = None) -> None:
        for alert in map(orjson.loads, messages):
            self._post(orjson.dumps(self._body(alert, wording.lines(alert, self._horizon_seconds))))

    def close(self) -> None:
        """Nothing stays open."""

    def _post(self, body: bytes) -> None:
        try:
            self._opener.open(Request(self._address, body, self._headers), timeout=TIMEOUT_SECONDS).close()
        except HTTPError as answer:
            status = f"status {answer.code} ({self._reason(answer)})"
            if answer.code in _BAD_MESSAGE:
                raise OSError(errno.EBADMSG, f"it refused a message with {status}") from None
            asked = _retry_after(answer.headers.get("retry-after", ""))
            raise RetryLaterError(f"it answered with {status}", min(asked, _LONGEST_RETRY_AFTER)) from None
        except (OSError, HTTPException, UnicodeError) as error:
            raise ConnectionError(f"it cannot be reached ({_cause(getattr(error, 'reason', error))})") from None

    def _reason(self, answer: HTTPError) -> str:
        """The start of a reply on one line, without the parts of the address that it repeats."""
        text = ""
        with answer, suppress(OSError, HTTPException):
            text = answer.read(_REPLY_BYTES).decode(errors="replace").strip()
        is_page = text.startswith("<")
        words = self._secrets.sub("…", answer.reason if is_page or not text else text).split()
        return "".join(filter(str.isprintable, " ".join(words)))[:_REASON_LENGTH]


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow one with a GET, and report a delivery that never happened."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _any_part_of(address: str) -> re.Pattern[str]:
    """Finds its runs of letters and digits, however the characters between them are quoted. Short ones as words."""
    runs = sorted(set(re.findall(r"[^\W_]+", f"{address} {unquote(address)}")), key=len, reverse=True)
    return re.compile("|".join(run if len(run) > 4 else rf"\b{run}\b" for run in runs), re.IGNORECASE)


def _retry_after(header: str) -> float:
    """It holds seconds or a date (RFC 9110, 10.2.3). Discord's seconds may have a fraction."""
    with suppress(ValueError):
        if re.fullmatch(r"[\d.]+", header):
            return float(header)
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0


def _cause(error: object) -> str:
    """Errors' own texts may name the host."""
    if isinstance(error, ssl.SSLError):
        return f"TLS: {error.reason}"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else "its name is not known"
    if tunnel := re.match(r"Tunnel connection failed: (\d{3})", str(error)):
        return f"the proxy answered with status {tunnel[1]} {responses.get(int(tunnel[1]), '')}".strip()
    return type(error).__name__
