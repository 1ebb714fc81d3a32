"""The HTTP routes of `serve`, which verify snippets: the texts of Lean files."""

import asyncio
import secrets
from concurrent.futures import Future
from importlib.metadata import version
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.model.candidates import CandidateResult
from leanscaffold.server import kimina
from leanscaffold.server.service import QueueFullError, VerificationJob, VerificationService

_PUBLIC_PATHS = ("/health", "/docs", "/openapi.json")  # their content does not depend on the workspace
_MAX_VALIDATION_ERRORS = 10
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    401: {"description": "The bearer token is missing or wrong."},
    413: {"description": "The body is too large, or has more snippets than the queue can hold."},
    429: {"description": "The queue is full. No snippet was queued."},
    503: {"description": "The server is shutting down, or cannot run Lean."},
}

DefaultTarget = Annotated[
    str | None,
    Header(alias="Leanscaffold-Target", description="The percent-encoded target of each snippet without a `target`."),
]


class _BearerTokenMiddleware:
    """Rejects a request without the token. Unlike a FastAPI dependency, it runs before the body is read."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = self._app
        if scope["path"] not in _PUBLIC_PATHS:
            scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(token.strip().encode(), self._token):
                detail = "the Authorization header needs the server's bearer token"
                handler = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        await handler(scope, receive, send)


def create_application(service: VerificationService, token: str, max_request_bytes: int) -> FastAPI:
    """Return the ASGI application, which requires the bearer token `token` outside `_PUBLIC_PATHS`."""
    application = FastAPI(
        title="leanscaffold",
        summary="Kernel-checked verdicts on Lean proofs, with the API of the Kimina Lean Server.",
        version=version("leanscaffold"),
        redoc_url=None,
        exception_handlers={RequestValidationError: _handle_validation_error},
    )
    application.add_middleware(RequestBodyLimitMiddleware, max_body_size=max_request_bytes)
    application.add_middleware(_BearerTokenMiddleware, token=token)
    # This dependency only declares the security scheme in the OpenAPI document.
    router = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))], responses=_ERROR_RESPONSES)

    @application.get("/health")
    async def get_health() -> dict[str, str]:
        """Report that the server accepts requests."""
        return {"status": "ok"}

    @router.post("/api/check", response_model_exclude_none=True)
    async def check_snippets(
        body: kimina.CheckRequest, request: Request, default_target: DefaultTarget = None
    ) -> kimina.CheckResponse:
        """Return a verdict for each snippet, in request order."""
        sources = [(snippet.code, snippet.target) for snippet in body.snippets]
        outcomes = await _verify_batch(service, request, sources, default_target, body.timeout)
        pairs = zip(body.snippets, outcomes, strict=True)
        return kimina.CheckResponse(
            results=[kimina.CheckResult(id=snippet.id, **dict(outcome)) for snippet, outcome in pairs]
        )

    @router.post("/verify", response_model_exclude_none=True)
    async def verify_codes(
        body: kimina.VerifyRequest, request: Request, default_target: DefaultTarget = None
    ) -> kimina.VerifyResponse:
        """Return the same verdicts as `/api/check`, in Kimina's older format."""
        sources = [(snippet.source, snippet.target) for snippet in body.codes]
        outcomes = await _verify_batch(service, request, sources, default_target, body.timeout)
        pairs = zip(body.codes, outcomes, strict=True)
        return kimina.VerifyResponse(
            results=[kimina.LegacyResult(custom_id=snippet.custom_id, **dict(outcome)) for snippet, outcome in pairs]
        )

    application.include_router(router)
    return application


async def _handle_validation_error(request: Request, error: RequestValidationError) -> JSONResponse:
    """Return FastAPI's usual response without the echoed input, which may be large or not encodable."""
    details = [
        {key: validation_error[key] for key in ("type", "loc", "msg")}
        for validation_error in error.errors()[:_MAX_VALIDATION_ERRORS]
    ]
    return JSONResponse({"detail": details}, 422)


async def _verify_batch(
    service: VerificationService,
    request: Request,
    sources: list[tuple[str, str | None]],
    default_target: str | None,
    timeout: float,
) -> list[kimina.SnippetOutcome]:
    """Verify each (source, target) pair. If the client disconnects, drop those that have not started."""
    if len(sources) > service.queue_size:
        raise HTTPException(413, f"the request has {len(sources)} snippets, and the limit is {service.queue_size}")
    default_target = default_target and unquote(default_target)
    jobs = [
        VerificationJob(source, default_target if target is None else target, timeout) for source, target in sources
    ]
    try:
        futures = service.submit_jobs(jobs)
        disconnect = asyncio.ensure_future(request.receive())  # the body has been read, so no other event can arrive
        results = asyncio.gather(*map(_wait_for_result, futures))
        disconnect.add_done_callback(lambda _: [future.cancel() for future in futures])
        try:
            return [kimina.convert_result(result) for result in await results]
        except asyncio.CancelledError:
            if disconnect.done():
                raise HTTPException(400, "the client disconnected") from None
            raise
        finally:
            disconnect.cancel()
    except QueueFullError as error:
        raise HTTPException(429, str(error), {"Retry-After": "1"}) from error
    except (EnvironmentFailure, OSError) as error:
        raise HTTPException(503, str(error)) from error


async def _wait_for_result(future: Future[CandidateResult]) -> CandidateResult:
    try:
        return await asyncio.wrap_future(future)
    except InputError as error:  # such as an unknown target, which must not fail the other snippets
        return CandidateResult(file="", verdict="unchecked", reason=f"{error}. {error.hint}".strip())
