import gc
import shutil

import onnx
import pytest
from support import BOOSTING, LINEAR, NETWORK, TARGETS, customers, fixed, only, quick_learn

from learnloop.models import messages

# Searching the libraries' millions of lasting objects for cycles would be a good part of the run.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def valid_graphs():
    """Hold every graph that any test builds to the ONNX standard, since learnloop writes their bytes itself."""
    write = messages.model

    def checked(*parts):
        onnx.checker.check_model(written := write(*parts), full_check=True)
        return written

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(messages, "model", checked)
        yield


@pytest.fixture(scope="session")
def models():
    """A blend for each target of `customers()`."""
    recipe = fixed(LINEAR, BOOSTING, NETWORK)
    return {target: quick_learn(only(customers(), target), target, models=recipe) for target in TARGETS}


@pytest.fixture(params=TARGETS)
def model(request, models):
    return models[request.param]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
