"""Who may talk to the service: the token, and what pages of other sites can do in a user's browser."""

import hmac
import ipaddress
import re
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamhawkes.errors import InputError

PROBES = ("/healthz", "/readyz")
SIGN_OUT = "/v1/sign-out"
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_exposure(host: str, token: str | None) -> None:
    """Refuse to listen beyond this machine without a token, and refuse a token that is easily guessed."""
    advice = "set STREAMHAWKES_TOKEN to the output of `openssl rand -hex 16`"
    if token is None and not is_loopback(host):
        raise InputError(f"--host {host} lets other machines in, which needs a token; {advice}")
    if token is not None and not re.fullmatch(r"[!-~]{16,}", token):
        raise InputError(f"the token must have 16 or more ASCII characters and no space; {advice}")


def session(token: str) -> str:
    """The cookie that lets a browser read. It does not reveal the token, and cannot post."""
    return hmac.new(token.encode(), b"read", "sha256").hexdigest()


def cookie_name(token: str, headers: Headers) -> str:
    """Browsers share cookies among a host's ports and paths, so each service needs a name of its own."""
    digest = hmac.new(token.encode(), f"cookie {headers.get('host')}".encode(), "sha256").hexdigest()
    return f"streamhawkes_{digest[:12]}"


class Guard:
    """ASGI middleware that turns requests away before anything reads their bodies."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token
        self._session = session(token) if token else ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        is_open = scope["type"] == "lifespan" or scope["path"] in PROBES
        refusal = None if is_open else self._refusal(scope["method"], scope["path"], Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, method: str, path: str, headers: Headers) -> JSONResponse | None:
        # Another site can point its own name at 127.0.0.1, and is then of one origin with the service.
        if self._token is None and not is_loopback(re.sub(r":\d+$", "", headers.get("host", "localhost"))):
            return JSONResponse({"error": "without a token, the service answers only to the name localhost"}, 403)
        if method in ("GET", "HEAD") and (path in ("/", "/docs") or path.startswith("/static/")):
            return None  # the dashboard's files hold no data
        if _from_another_site(headers):
            return JSONResponse({"error": "pages of other sites may not use this service"}, 403)
        if path != SIGN_OUT and not self._authorized(method, headers):
            problem = {"error": "send the service's token in the header `Authorization: Bearer TOKEN`"}
            return JSONResponse(problem, 401, {"www-authenticate": "Bearer"})
        return None

    def _authorized(self, method: str, headers: Headers) -> bool:
        if self._token is None:
            return True
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return hmac.compare_digest(offered.strip().encode(), self._token.encode())
        cookie = cookie_parser(headers.get("cookie", "")).get(cookie_name(self._token, headers), "")
        return method == "GET" and hmac.compare_digest(cookie.encode(), self._session.encode())


def _from_another_site(headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site to localhost and over HTTPS. Elsewhere, Origin comes with any POST."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
