"""Every refusal is `{"error": "what was wrong"}`."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from streamhawkes.errors import InputError


def handle_errors(app: FastAPI) -> None:
    app.exception_handler(HTTPException)(refusal)
    app.exception_handler(RequestValidationError)(_bad_parameter)
    app.exception_handler(InputError)(_bad_input)


async def refusal(_: Request, error: HTTPException) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


async def _bad_parameter(_: Request, error: RequestValidationError) -> Response:
    faults = [f"{_name(each['loc'])}: {each['msg']}" for each in error.errors()[:10]]
    return JSONResponse({"error": "; ".join(faults)}, 422)


def _name(location: tuple[str | int, ...]) -> str:
    return next((str(part)[:60] for part in location if part != "query"), "body")


async def _bad_input(_: Request, error: InputError) -> Response:
    return JSONResponse({"error": str(error)}, 422)
