"""The HTTP routes."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib.resources import files
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from learnloop.errors import LearnloopError
from learnloop.journal.database import JournalError
from learnloop.journal.refusal import Refusal
from learnloop.serving import schema
from learnloop.serving.deployment import log
from learnloop.serving.guard import RESPONSE_HEADERS, check_caller
from learnloop.serving.messages import ErrorResponse, FeedbackRequest, FeedbackResponse, PredictRequest, PredictResponse
from learnloop.serving.metrics import Metrics
from learnloop.serving.service import Service
from learnloop.serving.settings import Settings
from learnloop.serving.status import Monitor
from learnloop.serving.upkeep import upkeep

# A thread costs more than a few rows do, but many rows must not hold up everyone else's.
_MOST_INLINE_ROWS, _MOST_INLINE_BYTES = 16, 1 << 15
_PAGE = {
    "/": ("text/html", ["serving/page/index.html"]),
    "/page.js": ("text/javascript", ["serving/page/page.js"]),
    "/page.css": ("text/css", ["report/templates/page.css", "serving/page/page.css"]),
}
_PUBLIC = {*_PAGE, "/health"}
_TIMED = {"/predict", "/feedback", "/status", "/review"}


def create_app(settings: Settings) -> FastAPI:
    service, metrics = Service(settings), Metrics()
    monitor = Monitor(service.deployment)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.journal, upkeep(service.deployment, monitor.assessor):
            yield

    errors: dict[int | str, dict[str, Any]] = {codes: {"model": ErrorResponse} for codes in ("4XX", "5XX")}
    app = FastAPI(lifespan=lifespan, openapi_url=None, responses=errors)
    app.state.service = service
    app.add_middleware(_Gate, token=settings.token, metrics=metrics)
    for kind in (LearnloopError, RequestValidationError):
        app.add_exception_handler(kind, _refused)

    @app.post("/predict", response_model=PredictResponse, openapi_extra=schema.body_of(PredictRequest))
    async def predict(request: Request) -> Response:
        """Predict rows, decide on them under any costs, and journal them."""
        body = await _body(request, settings.most_bytes)
        if len(body) > _MOST_INLINE_BYTES:
            return await _aside(lambda: service.predict(PredictRequest.parse(body)))
        asked = PredictRequest.parse(body)
        if len(asked.rows) > _MOST_INLINE_ROWS or asked.reasons:
            return await _aside(lambda: service.predict(asked))
        return _json(service.predict(asked))

    # The route above is for the schema. This one is matched first, and skips FastAPI's search for parameters.
    app.router.routes.insert(0, Route("/predict", predict, methods=["POST"]))

    @app.post("/feedback", response_model=FeedbackResponse, openapi_extra=schema.body_of(FeedbackRequest))
    async def feedback(request: Request) -> Response:
        """Say what turned out to be true, however late. A repeat counts once, and a correction replaces the label."""
        body = await _body(request, settings.most_bytes)
        return await _aside(lambda: service.feedback(FeedbackRequest.parse(body)))

    @app.get("/status")
    async def status(wait: bool = False) -> Response:
        """The counts, the live score, drift, and each action's share. `wait` waits until they are `up_to_date`."""
        return _json(await monitor.status(wait=wait))

    @app.get("/review")
    def review(action: str | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> Response:
        """Rows with no label: the oldest that got `action`, by default one named review, or else the newest."""
        return _json(monitor.review(action, limit))

    @app.get("/health")
    async def health() -> Response:
        """Answers once a model is in service. It needs no token."""
        return _json({"status": "ok"})

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def prometheus() -> Response:
        """Figures for Prometheus."""
        text = metrics.text(await monitor.status(wait=True), service.journal.serials())
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @app.get("/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        release = service.deployment.current
        return _json(schema.openapi(app, release.served.interface, release.version, settings))

    for path, (media_type, names) in _PAGE.items():
        app.get(path, include_in_schema=False)(_file(media_type, names))
    return app


class _Gate:
    """Checks the caller, and adds headers and timing to the response."""

    def __init__(self, app: ASGIApp, token: str | None, metrics: Metrics) -> None:
        self._app, self._token, self._metrics = app, token, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path, started, app = scope["path"], time.perf_counter(), self._app

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *RESPONSE_HEADERS]
                if path in _TIMED:
                    self._metrics.observe(path, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            check_caller(dict(scope["headers"]), self._token, public=path in _PUBLIC)
        except Refusal as refusal:
            app = await _refused(None, refusal)
        return await app(scope, receive, sending)


def _file(media_type: str, names: list[str]) -> Callable[[], Response]:
    content = b"".join(files("learnloop").joinpath(name).read_bytes() for name in names)
    return lambda: Response(content, media_type=media_type)


async def _body(request: Request, most: int) -> bytes:
    # Another site's form can post text without asking, but not JSON.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        message = "The body is not marked as JSON. Send the header 'Content-Type: application/json'."
        raise Refusal(message, status=HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async for chunk in request.stream():
            body += chunk
            if max(len(body), declared) > most:
                message = f"The body is over the limit of {most:,} bytes. Send it in parts."
                raise Refusal(message, status=HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    except ClientDisconnect as error:
        raise Refusal("The body was cut short. Send it again.", status=HTTPStatus.BAD_REQUEST) from error
    return bytes(body).removeprefix(b"\xef\xbb\xbf")  # PowerShell writes this mark.


async def _aside(work: Callable[[], object]) -> Response:
    return await run_in_threadpool(lambda: _json(work()))


def _json(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")


async def _refused(_: Request | None, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        error = Refusal(f"{fault['loc'][-1]}: {fault['msg']}.", fault["loc"])
    elif isinstance(error, JournalError):
        log.error("%s", error)
        error = Refusal(f"{error} Nothing was stored: send this again later.", status=HTTPStatus.SERVICE_UNAVAILABLE)
    refusal = error if isinstance(error, Refusal) else Refusal(str(error))
    response = _json({"detail": str(refusal), "loc": refusal.place}, refusal.status)
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        response.headers["www-authenticate"] = "Bearer"
    return response
