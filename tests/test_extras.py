"""The tests run with the extras installed, so this hides them. `make test-install` tries the real thing."""

import subprocess
import sys

_EXTRAS = "PIL distributed fastapi gymnasium huggingface_hub implicit prometheus_client starlette tokenizers uvicorn"
_PROGRAM = f"""
import sys
sys.modules.update(dict.fromkeys({_EXTRAS.split()}))
from learnloop import *
from learnloop.cli.app import app
from learnloop.workers import connected
for call in (lambda: app(["serve", "a.model"]), connected("tcp://127.0.0.1:1").__enter__, lambda: agent("Taxi")):
    try:
        call()
    except LearnloopError as error:
        print(str(error).split()[-1])
"""


def test_every_public_name_imports_without_extras_and_a_missing_one_is_named(tmp_path):
    done = subprocess.run([sys.executable, "-c", _PROGRAM], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout.split() == [f'"learnloop[{name}]"' for name in ("serve", "dask", "agents")], done.stderr
