"""What a server does between requests."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from learnloop.serving.deployment import Deployment

_POLL_SECONDS = 0.1
_CHECKPOINT_SECONDS = 60


@contextmanager
def upkeep(deployment: Deployment) -> Iterator[None]:
    """Watch the model's file during the block, and save a learner now and then, and at the end."""
    stop = threading.Event()

    def watch() -> None:
        saved = time.monotonic()
        while not stop.wait(_POLL_SECONDS):
            if time.monotonic() > saved + _CHECKPOINT_SECONDS:
                deployment.checkpoint()
                saved = time.monotonic()
            deployment.refresh()

    thread = threading.Thread(target=watch, name="upkeep", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        deployment.refresh()  # Its last checkpoint, or another worker's, would count as someone else's file.
        deployment.checkpoint()


def end_with_parent() -> None:
    """Stop this worker if the server's first process is killed. Left alone, it would hold the port for ever."""

    def wait(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        signal.raise_signal(signal.SIGTERM)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait, args=[parent], daemon=True).start()
