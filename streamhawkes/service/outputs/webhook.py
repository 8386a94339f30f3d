"""Alerts POSTed to an http or https address. The address is a secret, so no message or error holds any part of it."""

import base64
import errno
import html
import os
import re
import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

import orjson

from streamhawkes.errors import InputError
from streamhawkes.events import format_duration
from streamhawkes.service.outputs.sinks import RetryLaterError

TIMEOUT_SECONDS = 10
FIRST_WAIT_SECONDS = 1.0  # after a failure; it doubles with each further one
_LONGEST_WAIT_SECONDS = 300.0
_LONGEST_RETRY_AFTER = 86400.0
_BAD_MESSAGE = (400, 413, 422)  # statuses that the same message would get again
_MEMBERS_NAMED = 8


class WebhookSink:
    """Each request's body is the alert, with a `text` that Slack's incoming webhooks and their like show."""

    def __init__(self, address: str) -> None:
        self._headers = {"content-type": "application/json", "user-agent": "streamhawkes"}
        self._opener = build_opener(_NoRedirects)
        self._wait = FIRST_WAIT_SECONDS
        try:
            parts = urlsplit(address)
            is_valid = bool(parts.hostname) and parts.port != 0 and re.fullmatch(r"[!-~]+", address)
        except ValueError:
            is_valid = False
        if not is_valid:
            raise InputError("--alerts: write the address as https://HOST/PATH, in ASCII and without spaces")
        self._address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        if parts.username is not None:
            credentials = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["authorization"] = f"Basic {base64.b64encode(credentials).decode()}"

    def __str__(self) -> str:
        return "the webhook"

    def write(self, messages: Sequence[bytes], key: bytes | None = None) -> None:
        for message in messages:
            alert = orjson.loads(message)
            text = {"text": _inert(readable(alert)), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
            self._post(orjson.dumps(text | alert))
            self._wait = FIRST_WAIT_SECONDS

    def close(self) -> None:
        """Nothing stays open."""

    def _post(self, body: bytes) -> None:
        try:
            self._opener.open(Request(self._address, body, self._headers), timeout=TIMEOUT_SECONDS).close()
        except HTTPError as answer:
            answer.close()
            if answer.code in _BAD_MESSAGE:
                raise OSError(errno.EBADMSG, f"it refused a message with status {answer.code}") from None
            asked = _retry_after(answer.headers.get("retry-after", ""))
            raise self._failure(f"it answered with status {answer.code}", asked) from None
        except (OSError, HTTPException, UnicodeError) as error:
            raise self._failure(f"it cannot be reached ({_cause(getattr(error, 'reason', error))})") from None

    def _failure(self, reason: str, asked: float = 0.0) -> RetryLaterError:
        wait = self._wait
        self._wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
        return RetryLaterError(reason, max(wait, min(asked, _LONGEST_RETRY_AFTER)))


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow one with a GET, and report a delivery that never happened."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def readable(alert: dict[str, Any]) -> str:
    """A few lines of plain text."""
    title = _one_line(alert["title"] or alert["key"] or "(hidden)")
    segment = f" (in {_one_line(alert['segment'])})" if alert["segment"] else ""
    lines = [f"{alert['state'].capitalize()}: {title}{segment}"]
    if alert["events"] is not None:
        lines.append(f"Detected at {alert['started'][:16].replace('T', ' ')} UTC; {alert['events']:,} events so far.")
    for each in alert["forecast"]:
        if each["mean"] is not None:
            figures = f"about {each['mean']:,.0f} more ({each['low']:,.0f} to {each['high']:,.0f})"
            lines.append(f"In the next {format_duration(each['ahead_seconds'])}: {figures}.")
    if members := [_one_line(each["key"]) for each in alert["members"] if each["kind"] != "topics"]:
        lines.append(f"With it: {', '.join(members[:_MEMBERS_NAMED])}")
    return "\n".join([*lines, *(f"“{_one_line(text)}”" for text in alert["examples"])])


def _one_line(text: object) -> str:
    return " ".join(str(text).split())[:300]


def _inert(text: str) -> str:
    """Slack takes `<!channel>` for a mention, and Mattermost and Discord a bare `@here`, unless it is broken up."""
    return html.escape(text, quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")


def _retry_after(header: str) -> float:
    """It holds seconds or a date (RFC 9110, 10.2.3)."""
    with suppress(ValueError):
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0


def _cause(error: object) -> str:
    """Errors' own texts may name the host."""
    if isinstance(error, ssl.SSLError):
        return f"TLS: {error.reason}"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else "its name is not known"
    return type(error).__name__
