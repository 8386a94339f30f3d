"""Every refusal is `{"error": "what was wrong"}`."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from streamhawkes.errors import InputError

REFUSED = HTTPException, RequestValidationError, InputError


async def refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": "; ".join(f"{_name(e['loc'])}: {e['msg']}" for e in error.errors()[:10])}, 422)
    return JSONResponse({"error": str(error)}, 422)


def _name(location: tuple[str | int, ...]) -> str:
    return next((str(part)[:60] for part in location if part != "query"), "body")
