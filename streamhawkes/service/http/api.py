"""The HTTP endpoints. docs/http.md is their manual."""

import asyncio
import mimetypes
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException as StarletteException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from streamhawkes.service.http import guard, metrics, posts
from streamhawkes.service.http.answers import Answers, Selection
from streamhawkes.service.http.streams import Stream
from streamhawkes.service.runtime.journal import Journal
from streamhawkes.service.runtime.parts import Service
from streamhawkes.snapshot import Kind, Ranking, to_json

DASHBOARD = Path(__file__).parents[1] / "dashboard"
MAX_ROWS = 1000
MAX_UPLOADS = 16  # bodies that are read at once; others wait
UPLOAD_SECONDS = 30

_EVENTS_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
        "application/x-ndjson": {"schema": {"type": "string"}},
    },
}


def create_app(service: Service, token: str | None) -> ASGIApp:
    app = FastAPI(title="streamhawkes", version=version("streamhawkes"), docs_url=None, redoc_url=None)
    app.exception_handler(StarletteException)(_refusal)
    app.exception_handler(RequestValidationError)(_bad_parameter)
    answers = Answers(service.predictor)
    _add_reading(app.router, service, answers)
    _add_posting(app.router, service)
    _add_operations(app.router, service)
    _add_dashboard(app.router, token)

    async def with_shortcut(scope: Scope, receive: Receive, send: Send) -> None:
        """Routing and checking parameters cost several times what sending known bytes does."""
        is_trending = scope.get("path") == "/v1/trending" and scope["method"] == "GET"
        known = answers.repeated(scope["query_string"]) if is_trending else None
        await (_json(known) if known else app)(scope, receive, send)

    return guard.Guard(with_shortcut, token)


async def _selection(
    segment: Annotated[str | None, Query(description="One of the segments in /v1/status.")] = None,
    min_users: Annotated[int, Query(ge=0, le=10**9, description="Only keys with so many recent users.")] = 0,
    exclude: Annotated[list[str] | None, Query(description="Keys to leave out, with commas or repeated.")] = None,
) -> Selection:
    # A key may itself hold a comma, so each value counts both whole and in parts.
    keys = {key.strip() for value in exclude or () for key in (value, *value.split(","))} - {""}
    return Selection(segment or None, min_users, tuple(sorted(keys)))


Selected = Annotated[Selection, Depends(_selection)]
Limit = Annotated[int, Query(ge=1, le=MAX_ROWS)]


def _add_reading(router: APIRouter, service: Service, answers: Answers) -> None:
    streams = set[Stream]()

    @router.get("/v1/trending")
    async def trending(
        request: Request,
        selection: Selected,
        kind: Kind | None = None,
        by: Ranking = "rising",
        limit: Limit = 20,
    ) -> Response:
        """The snapshot's header and one ranked list, `rows`: of items, or of topics if the stream has only text."""
        return _json(await answers.trending(request.scope["query_string"], selection, kind, by, limit))

    @router.get("/v1/snapshot")
    async def snapshot(selection: Selected, top: Annotated[int | None, Query(ge=1, le=MAX_ROWS)] = None) -> Response:
        """The leading items, topics and terms, and the groups."""
        return _json(await answers.snapshot(selection, top))

    @router.get("/v1/forecast")
    async def forecast(key: str, kind: Kind = "items", segment: str | None = None) -> Response:
        """The snapshot's header and the `row` of any tracked key."""
        if kind == "topics" and not (key.isdecimal() and len(key) < 19):
            raise HTTPException(422, "key: a topic's key is its number")
        return _json(await answers.forecast(kind, int(key) if kind == "topics" else key, segment or None))

    @router.get("/v1/search")
    async def search(
        text: Annotated[str, Query(max_length=1000)],
        kind: Kind = "items",
        limit: Limit = 20,
        segment: str | None = None,
    ) -> Response:
        """The snapshot's header and the `rows` of the keys whose name, title or words hold `text`, by forecast."""
        return _json(await answers.search(kind, text, limit, segment or None))

    @router.get("/v1/status")
    async def status() -> Response:
        """The segments, the lag, and how right past forecasts were."""
        return _json(to_json(service.status(answers.view())))

    @router.get("/v1/stream", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
    async def stream(selection: Selected) -> Response:
        """Server-sent events named `snapshot`, `status` and `alert`."""
        return Stream(service, answers, selection, streams)


def _add_posting(router: APIRouter, service: Service) -> None:
    uploads = asyncio.Semaphore(MAX_UPLOADS)

    @router.post("/v1/events", openapi_extra={"requestBody": _EVENTS_BODY})
    async def events(request: Request) -> Response:
        """Add events. They are on disk when the answer comes."""
        if not isinstance(journal := service.ingest.source, Journal):
            raise HTTPException(409, "this service reads from its source; to POST events, run it without one")
        async with uploads:
            return _json(to_json(await asyncio.to_thread(posts.accept, await _body(request), service.fields, journal)))


async def _body(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "send the body without compression")
    too_large = HTTPException(413, f"the body is over {posts.MAX_BODY_BYTES:,} bytes; send it in several requests")
    if int(request.headers.get("content-length", 0)) > posts.MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > posts.MAX_BODY_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {UPLOAD_SECONDS} seconds") from None
    return bytes(body)


def _add_operations(router: APIRouter, service: Service) -> None:
    registry = metrics.registry(service)

    @router.get("/healthz")
    async def healthz() -> Response:
        """The process is alive. It exits if any of its threads dies."""
        return JSONResponse({"status": "ok"})

    @router.get("/readyz")
    async def readyz() -> Response:
        """503 until a snapshot shows all that the source held at the start."""
        if not service.predictor.ready:
            raise HTTPException(503, "starting, or catching up with the source", {"retry-after": "1"})
        return JSONResponse({"status": "ready"})

    @router.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Figures in Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _add_dashboard(router: APIRouter, token: str | None) -> None:
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say text/plain, which no browser will run
    files = StaticFiles(directory=DASHBOARD)
    router.mount("/static", files)

    @router.get("/", include_in_schema=False)
    async def dashboard(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    @router.post("/v1/session", status_code=204)
    async def session(request: Request) -> Response:
        """Trade the token for a cookie with which a browser can read, and which no script can see."""
        response = Response(status_code=204)
        if token:
            is_secure = request.headers.get("origin", "").startswith("https:")
            response.set_cookie(guard.COOKIE, guard.session(token), secure=is_secure, httponly=True, samesite="strict")
        return response


def _json(content: bytes) -> Response:
    return Response(content, media_type="application/json")


async def _refusal(_: Request, error: StarletteException) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


async def _bad_parameter(_: Request, error: RequestValidationError) -> Response:
    return JSONResponse({"error": "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())}, 422)
