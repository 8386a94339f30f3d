"""What /openapi.json says beyond the routes' own declarations, and the check of query strings against it."""

from collections import Counter
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from pydantic.json_schema import models_json_schema

from streamhawkes.service.http.guard import PROBES, SIGN_OUT
from streamhawkes.service.http.schemas import AlertMessage, Error, Event
from streamhawkes.service.runtime.forgetting import Forget

_REFUSALS = {
    400: "No record can be used, or the body is not valid JSON.",
    401: "The token is missing or wrong.",
    403: "The request came from another site's page, or under a host name that needs a token.",
    404: "The key is not tracked, or the story is not kept.",
    408: "The body did not arrive in time. Send it again.",
    409: "The service reads from Kafka or a file.",
    413: "The body has too many bytes or records.",
    415: "The body is compressed.",
    422: "A parameter is unknown, repeated or wrong.",
    429: "Too much is waiting. Try again after Retry-After seconds.",
    503: "The service is starting. Try again after Retry-After seconds.",
    507: "The disk is full or failing. Send the request again later.",
}
_EVENT = {"$ref": "#/components/schemas/Event"}
EVENTS_BODY = {
    "description": "An array of events, one event, or JSON Lines.",
    "content": {
        "application/json": {"schema": {"title": "Events", "anyOf": [{"type": "array", "items": _EVENT}, _EVENT]}}
    },
}
FORGET_BODY = {"required": True, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Forget"}}}}


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    return {status: {"model": Error, "description": _REFUSALS[status]} for status in statuses}


class DescribedApp(FastAPI):
    needs_token = False

    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema:
            return self.openapi_schema
        description = super().openapi()
        undeclared = [(model, "validation") for model in (Event, Forget, AlertMessage)]  # no route's signature has them
        _, found = models_json_schema(undeclared, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
        description["components"]["schemas"] = found["$defs"] | description["components"]["schemas"]
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"token": []}] if self.needs_token else [{}, {"token": []}]
        for path in PROBES:
            description["paths"][path]["get"]["security"] = []
        description["paths"][SIGN_OUT]["post"]["security"] = []
        for operation in (operation for path in description["paths"].values() for operation in path.values()):
            for parameter in operation.get("parameters", ()):
                _drop_null(parameter["schema"])
        return description


async def refuse_unknown_parameters(request: Request) -> None:
    """FastAPI by itself ignores a parameter that it does not know, and all but the last of a repeated one."""
    counts = Counter(name for name, _ in request.query_params.multi_items())
    if not counts:
        return
    operation = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
    known = {parameter["name"]: parameter["schema"] for parameter in operation.get("parameters", ())}
    for name, count in counts.items():
        if name not in known:
            raise HTTPException(422, f"{name[:60]}: no such parameter; this takes {', '.join(known) or 'none'}")
        if count > 1 and known[name].get("type") != "array":
            raise HTTPException(422, f"{name}: given {count} times, and takes one value")


def _drop_null(schema: dict[str, Any]) -> None:
    """A query string has no null: an optional parameter is left out."""
    choices = schema.get("anyOf", [])
    if choices[1:] == [{"type": "null"}]:
        schema.update(schema.pop("anyOf")[0])
