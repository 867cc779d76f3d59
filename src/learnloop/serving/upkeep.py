"""What a server does between requests."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from learnloop.serving.assessing import Assessor
from learnloop.serving.deployment import Deployment

_POLL_SECONDS = 0.1
_ASSESS_SECONDS, _CHECKPOINT_SECONDS = 5, 60


@contextmanager
def upkeep(deployment: Deployment, assessor: Assessor) -> Iterator[None]:
    """During the block, watch the model's file and its score. Save a learner now and then, and at the end."""
    stop = threading.Event()
    assessor.start().result()  # So that the first caller finds figures.

    def watch() -> None:
        saved = assessed = time.monotonic()
        while not stop.wait(_POLL_SECONDS):
            if time.monotonic() > saved + _CHECKPOINT_SECONDS:
                deployment.checkpoint()
                saved = time.monotonic()
            deployment.refresh()
            deployment.follow()
            if time.monotonic() > assessed + _ASSESS_SECONDS:
                assessor.start()
                assessed = time.monotonic()

    thread = threading.Thread(target=watch, name="upkeep", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        assessor.close()
        deployment.refresh()  # Its last checkpoint, or another worker's, would count as someone else's file.
        deployment.checkpoint()


def end_with_parent() -> None:
    """Stop this worker if the server's first process is killed. Left alone, it would hold the port for ever."""

    def wait(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        signal.raise_signal(signal.SIGTERM)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait, args=[parent], daemon=True).start()
