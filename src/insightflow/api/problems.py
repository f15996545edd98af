"""Converts exceptions to `Problem` responses, which never echo request values."""

import logging
from typing import Any

import sqlalchemy as sa
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from insightflow.agents.state import describe_exception
from insightflow.api.middleware.route_patterns import is_openai_request
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS
from insightflow.errors import Away, InsightFlowError, InvalidInput, NotFound, NotSignedIn, TooLarge, TooMany
from insightflow.schemas.validation import describe_error

log = logging.getLogger(__name__)

_ERRORS_BY_STATUS = {error.status: error for error in (NotFound, TooLarge)}
_OPENAI_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
    500: "server_error",
    503: "server_error",
}


def build_error_response(
    request: Request, error: InsightFlowError, status: int | None = None, *, is_admin: bool = False
) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(error, NotSignedIn) else {}
    if isinstance(error, TooMany | Away):
        headers["Retry-After"] = str(error.retry_after)
    message = error.told(is_admin=is_admin)
    if is_openai_request(request):
        # OpenAI reports a validation error as 400.
        status = None if status == 422 else status
        return JSONResponse(build_openai_error(error, message), status or error.status, headers)
    return JSONResponse({"code": error.code, "message": message}, status or error.status, headers)


def build_openai_error(error: InsightFlowError, message: str) -> dict[str, Any]:
    error_type = _OPENAI_ERROR_TYPES.get(error.status, "invalid_request_error")
    return {"error": {"message": message, "type": error_type, "param": None, "code": error.code}}


def _format_validation_error(detail: dict[str, Any]) -> str:
    location = ".".join(map(str, detail["loc"][1:6] or detail["loc"]))
    return f"{location}: {describe_error(detail)}"


async def _handle_exception(request: Request, error: Exception) -> JSONResponse:
    caller = getattr(request.state, "caller", None)
    is_admin = caller is not None and caller.is_admin
    match error:
        case InsightFlowError():
            return build_error_response(request, error, is_admin=is_admin)
        case RequestValidationError():
            messages = map(_format_validation_error, error.errors()[:5])
            return build_error_response(
                request, InvalidInput("; ".join(messages).encode(errors="replace").decode()), 422
            )
        case HTTPException():
            response = build_error_response(
                request,
                _ERRORS_BY_STATUS.get(error.status_code, InvalidInput)(error.detail),
                error.status_code,
            )
            response.headers.update(error.headers or {})
            return response
        case sa.exc.DataError() | UnicodeEncodeError():
            return build_error_response(
                request, InvalidInput("The request holds a character or a number that cannot be stored.")
            )
        case sa.exc.OperationalError():
            log.error("The store failed: %s", error.orig)
            # The driver's message contains hosts and paths.
            cause = error.orig if is_admin else "The server's log has the cause."
            return build_error_response(
                request, Away(f"InsightFlow cannot use its own records just now. {cause}")
            )
        case sa.exc.TimeoutError():
            return build_error_response(
                request, Away("InsightFlow is too busy to reach its records. Try again in a moment.")
            )
    return build_error_response(request, InsightFlowError(describe_exception(error, is_admin=is_admin)))


def register_exception_handlers(api: FastAPI) -> None:
    expected = (InsightFlowError, RequestValidationError, HTTPException, UnicodeEncodeError)
    for error_class in (*expected, sa.exc.DataError, *STORE_UNAVAILABLE_ERRORS, Exception):
        api.add_exception_handler(error_class, _handle_exception)
