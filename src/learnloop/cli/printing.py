"""Results go to standard output, and notes to standard error."""

import json
import math
import os
import re
import shlex
import shutil
import sys
import textwrap
from dataclasses import fields, is_dataclass
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a program to read.")]


def show(text: object) -> None:
    print(_fitted(str(text), sys.stdout.isatty()), flush=True)


def note(text: object) -> None:
    print(_fitted(str(text), sys.stderr.isatty()), file=sys.stderr)


def show_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=2, default=str))


def command_line(*words: str | os.PathLike[str]) -> str:
    return shlex.join(["learnloop", *map(str, words)])


def _fitted(text: str, terminal: bool) -> str:
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)  # A cell must not be able to drive the terminal.
    if not terminal:
        return text
    width = min(shutil.get_terminal_size().columns, 110)
    return "\n".join(
        line if line.startswith("  ") else textwrap.fill(line, width, subsequent_indent="  " * line.startswith("- "))
        for line in text.split("\n")
    )


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value) if field.compare}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
