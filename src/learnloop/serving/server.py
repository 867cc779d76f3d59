"""Running the service under uvicorn."""

import gc
import logging
import os
import socket
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress

import uvicorn
from fastapi import FastAPI

from learnloop.errors import LearnloopError, LearnloopWarning
from learnloop.serving.app import create_app
from learnloop.serving.deployment import Deployment, log
from learnloop.serving.guard import is_loopback
from learnloop.serving.metrics import SHARED_FOLDER
from learnloop.serving.settings import Settings
from learnloop.serving.upkeep import end_with_parent

_SETTINGS = "LEARNLOOP_WORKER_SETTINGS"
_OWN_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_GRACE_SECONDS = 20


def run(settings: Settings, host: str, port: int, workers: int, ready: Callable[[str, Deployment], None]) -> None:
    """Serve until interrupted. `ready` is given the address once the port takes connections. Port 0 is any free one."""
    if not settings.token and not is_loopback(host):
        raise LearnloopError(
            f"Other machines could reach {host!r}, so it needs a token. Set LEARNLOOP_TOKEN to a long random secret."
        )
    port = _free(host, port)
    app = _app(settings)  # With workers too, so that a mistake is reported once, and plainly.
    deployment: Deployment = app.state.service.deployment

    def announce() -> None:
        own = _OWN_ADDRESS.get(host, host)
        while not _listening(own, port):
            time.sleep(0.02)
        ready(f"http://{f'[{own}]' if ':' in own else own}:{port}", deployment)

    with ExitStack() as stack:
        if workers > 1:
            deployment.journal.close()
            os.environ[_SETTINGS] = settings.to_json()
            os.environ[SHARED_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory(prefix="learnloop-metrics-"))
        threading.Thread(target=announce, daemon=True).start()
        uvicorn.run(
            f"{__name__}:worker" if workers > 1 else app,
            factory=workers > 1,
            host=host,
            port=port,
            workers=workers,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )


def worker() -> FastAPI:
    end_with_parent()
    return _app(Settings.from_json(os.environ[_SETTINGS]))


def _app(settings: Settings) -> FastAPI:
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    app = create_app(settings)
    warnings.simplefilter("ignore", LearnloopWarning)  # What is noticed in a request is its caller's news.
    gc.freeze()  # Searching the libraries' objects for cycles would stall a request now and then.
    return app


def _free(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            return trial.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise LearnloopError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error


def _listening(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False
