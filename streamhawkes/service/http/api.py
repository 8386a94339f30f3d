"""The HTTP endpoints. docs/http.md is their manual."""

import asyncio
import mimetypes
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from streamhawkes.service.http import guard, metrics, questions, schemas
from streamhawkes.service.http.answers import AnswerCache
from streamhawkes.service.http.description import (
    EVENTS_BODY,
    FORGET_BODY,
    DescribedApp,
    refusals,
    refuse_unknown_parameters,
)
from streamhawkes.service.http.errors import REFUSED, refusal
from streamhawkes.service.http.posts import PostQueue, read_body
from streamhawkes.service.http.streams import EventStream
from streamhawkes.service.runtime.forgetting import Forget, forget
from streamhawkes.service.runtime.parts import Service
from streamhawkes.service.runtime.receiver import Receipt
from streamhawkes.service.runtime.status import Status

DASHBOARD = Path(__file__).parents[1] / "dashboard"


def create_app(service: Service, token: str | None) -> ASGIApp:
    app = DescribedApp(
        title="streamhawkes",
        version=version("streamhawkes"),
        docs_url=None,
        redoc_url=None,
        exception_handlers=dict.fromkeys(REFUSED, refusal),
        generate_unique_id_function=lambda route: route.name,  # which generated clients name their methods after
    )
    app.needs_token = token is not None
    answers = AnswerCache(service.predictor)
    posts = PostQueue(service.receiver)
    v1 = APIRouter(dependencies=[Depends(refuse_unknown_parameters)], responses=refusals(401, 403, 422))
    _add_reading(v1, service, answers)
    _add_writing(v1, service, posts)
    _add_sessions(v1, token)
    app.include_router(v1)
    _add_operations(app.router, service)
    _add_dashboard(app.router)

    async def with_shortcuts(scope: Scope, receive: Receive, send: Send) -> None:
        """FastAPI's routing costs several times what sending known bytes, or taking one event, does."""
        handler: ASGIApp = app
        if scope["type"] == "http":
            if scope["method"] == "GET" and (known := answers.known(scope)):
                handler = _json(known)
            elif (scope["method"], scope["path"], scope["query_string"]) == ("POST", "/v1/events", b""):
                handler = await _post(posts, Request(scope, receive))
        await handler(scope, receive, send)

    return guard.Guard(with_shortcuts, token)


def _add_reading(router: APIRouter, service: Service, answers: AnswerCache) -> None:
    streams = set[EventStream]()
    busy = refusals(429, 503)

    def add(name: str, asked: Any, answer: Any, *more_refusals: int) -> None:
        responses = busy | refusals(*more_refusals)

        @router.get(f"/v1/{name}", name=name, description=asked.__doc__, response_model=answer, responses=responses)
        async def endpoint(request: Request, question: Annotated[asked, Query()]) -> Response:
            return _json(await answers.answer(request.scope, question))

    add("trending", questions.TrendingQuestion, schemas.TrendingAnswer)
    add("snapshot", questions.SnapshotQuestion, schemas.SnapshotAnswer)
    add("forecast", questions.ForecastQuestion, schemas.ForecastAnswer, 404)
    add("search", questions.SearchQuestion, schemas.SearchAnswer)
    add("alerts", questions.AlertsQuestion, schemas.AlertsAnswer)
    add("stories", questions.StoriesQuestion, schemas.StoriesAnswer)

    @router.get("/v1/stories/{id}", response_model=schemas.StoryAnswer, responses=busy | refusals(404))
    async def story(request: Request, id: str) -> Response:
        """One story. The id of a merged story gives the survivor."""
        return _json(await answers.answer(request.scope, questions.StoryQuestion(id=id)))

    @router.get("/v1/status", response_model=Status, responses=refusals(503))
    async def status() -> Response:
        """The segments, the lag, how right past forecasts were, and any problems."""
        return _json(service.status(answers.view()).model_dump_json().encode())

    events = {200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}} | refusals(429)

    @router.get("/v1/stream", response_class=Response, responses=events)
    async def stream(request: Request, question: Annotated[questions.StreamQuestion, Query()]) -> Response:
        """Server-sent events: `snapshot` (a SnapshotAnswer), `status` (a Status) and `alert` (an AlertMessage)."""
        current = partial(answers.answer, {**request.scope, "path": "/v1/snapshot"}, question)
        if question.segment and service.predictor.view:
            await current()  # so that a segment without lists is refused
        return EventStream(service, current, streams)


def _add_writing(router: APIRouter, service: Service, posts: PostQueue) -> None:
    failures = refusals(400, 408, 409, 413, 415, 429, 507)

    @router.post("/v1/events", response_model=Receipt, responses=failures, openapi_extra={"requestBody": EVENTS_BODY})
    async def post_events(request: Request) -> Response:
        """Add events. They are on disk when the answer comes."""
        return await _post(posts, request)

    @router.post(
        "/v1/forget",
        name="forget",
        status_code=204,
        responses=refusals(408, 413, 415, 507),
        openapi_extra={"requestBody": FORGET_BODY},
    )
    async def forget_all(request: Request) -> None:
        """Delete keys and users from the engine, the checkpoints and the journal."""
        try:
            await asyncio.to_thread(forget, service, Forget.model_validate_json(await read_body(request)))
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
        except OSError as error:
            raise HTTPException(507, f"the state cannot be saved ({error.strerror}); send this again later") from error


async def _post(posts: PostQueue, request: Request) -> Response:
    try:
        return _json(await posts.accept(request))
    except HTTPException as error:
        return await refusal(request, error)


def _add_sessions(router: APIRouter, token: str | None) -> None:
    @router.post("/v1/session", status_code=204)
    async def sign_in(request: Request) -> Response:
        """Trade the token for a cookie with which a browser can read, and which no script can see."""
        response = Response(status_code=204)
        if token:
            name = guard.cookie_name(token, request.headers)
            is_secure = request.headers.get("origin", "").startswith("https:")
            response.set_cookie(name, guard.session(token), secure=is_secure, httponly=True, samesite="strict")
        return response

    @router.post(guard.SIGN_OUT, status_code=204)
    async def sign_out(request: Request) -> Response:
        """Take this service's cookie from the browser."""
        response = Response(status_code=204)
        if token:
            response.delete_cookie(guard.cookie_name(token, request.headers), httponly=True, samesite="strict")
        return response


def _add_operations(router: APIRouter, service: Service) -> None:
    registry = metrics.registry(service)

    @router.get("/healthz")
    async def healthz() -> schemas.Probe:
        """The process is alive. It exits if any of its threads dies."""
        return schemas.Probe(status="ok")

    @router.get("/readyz", responses=refusals(503))
    async def readyz() -> schemas.Probe:
        """503 until a snapshot shows all that the source held at the start."""
        if not service.predictor.ready:
            raise HTTPException(503, "starting, or catching up with the source", {"retry-after": "1"})
        return schemas.Probe(status="ready")

    text = {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}} | refusals(401, 403)

    @router.get("/metrics", response_class=Response, responses=text)
    async def prometheus() -> Response:
        """Figures in Prometheus's text format."""
        return PlainTextResponse(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _add_dashboard(router: APIRouter) -> None:
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say text/plain, which no browser will run
    files = StaticFiles(directory=DASHBOARD)
    router.mount("/static", files)

    @router.get("/", include_in_schema=False)
    @router.get("/docs", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await files.get_response("index.html" if request.scope["path"] == "/" else "api.html", request.scope)


def _json(content: bytes) -> Response:
    return Response(content, media_type="application/json")
