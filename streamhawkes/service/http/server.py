"""The socket, and the server that answers on it."""

import asyncio
import socket

import httptools
import orjson
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from streamhawkes.errors import InputError
from streamhawkes.service.http.questions import MAX_ROWS

MAX_CONNECTIONS = 1000
MAX_HEAD_BYTES = 64 << 10
_LINGER_SECONDS = 2.0
_TOO_LONG = (
    f"the request's line and headers are over {MAX_HEAD_BYTES:,} bytes; "
    f"ask in several requests, each for at most {MAX_ROWS:,} keys"
)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port} ({reason}); choose another --port or --host") from error


def address(listener: socket.socket) -> str:
    """Where a browser on this machine finds the service."""
    host, port = listener.getsockname()[:2]
    name = "localhost" if host == "0.0.0.0" else "[::1]" if host == "::" else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}"


def create_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


class _Protocol(HttpToolsProtocol):
    """Mends two habits of httptools: it keeps headers of any size, and drops the body after an `Upgrade` header."""

    _head_bytes: int | None = 0  # None while a body is being read
    _is_refused = False
    url = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        # asyncio does this only for sockets that it made. Without it, each small answer waits 40 ms for an ACK.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if self._is_refused:
            return
        self._unset_keepalive_if_required()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self._refuse(_TOO_LONG if len(self.url) >= MAX_HEAD_BYTES else "this is not a valid HTTP request")
        else:
            if (self._head_bytes or 0) > MAX_HEAD_BYTES:
                self._refuse(_TOO_LONG)

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._head_bytes = None
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._head_bytes = 0
            super().on_message_complete()

    def _refuse(self, reason: str) -> None:
        """Close a little later, since closing on a client that still sends would reset it before it reads this."""
        body = orjson.dumps({"error": reason})
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(b"%bcontent-length: %d\r\n\r\n%b" % (head, len(body), body))
        self.transport.write_eof()
        self.loop.call_later(_LINGER_SECONDS, self.transport.close)
        self._is_refused = True

    def _parse(self, data: bytes) -> None:
        """An offer to upgrade may be ignored (RFC 9110, 7.8), so such a request is parsed again without it."""
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                data = self._head_without_upgrade() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)

    def _head_without_upgrade(self) -> bytes:
        method = self.parser.get_method()
        version = self.parser.get_http_version().encode()
        if method == b"CONNECT":  # which counts as an upgrade whatever its headers
            raise httptools.HttpParserInvalidMethodError
        headers = b"".join(b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade")
        return b"%b %b HTTP/%b\r\n%b\r\n" % (method, self.url, version, headers)
