"""The manual's pages, and a reader who follows one from top to bottom in this process.

Every Python and shell block runs, unless the line `<!-- not run: WHY -->` stands above it. A block that opens with a
comment such as `# costs.toml` is written to that file. Under `<!-- run: HEADING -->`, the code in that column of the
next table runs too.
"""

import doctest
import io
import json
import os
import re
import shlex
import sys
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import typer
from fastapi.testclient import TestClient
from markdown_it import MarkdownIt

from learnloop.cli.app import app
from learnloop.serving.app import create_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    line: int
    excuse: str | None = None


@cache
def tokens(text):
    return MarkdownIt().enable("table").parse(text)


def read(page):
    return tokens(page.read_text(encoding="utf-8"))


def inlines(page, kind):
    return [child for token in read(page) for child in token.children or () if child.type == kind]


def blocks(page):
    found, marks, headings, column = read(page), {}, [], 0
    for before, token in zip([None, *found], found, strict=False):
        if token.type == "html_block":
            marks = dict(re.findall(r"<!-- (not run|run): (.+?) -->", token.content))
        elif token.type == "fence":
            yield Block(token.info or _language(token.content), token.content, token.map[0] + 1, marks.get("not run"))
            marks = {}
        elif token.type == "table_close":
            marks, headings = {}, []
        elif token.type == "inline" and before.type == "th_open":
            headings.append(token.content)
        elif token.type == "inline" and before.type == "td_open":
            if "run" in marks and column % len(headings) == headings.index(marks["run"]):
                spans = [child.content for child in token.children if child.type == "code_inline"]
                yield Block("python", "; ".join(spans), token.map[0])
            column += 1
        elif token.type == "tr_open":
            column = 0


def _language(text):
    if text.startswith(">>> "):
        return "pycon"
    return "console" if text.startswith("$ ") else "sh" if re.search("^learnloop ", text, re.MULTILINE) else "text"


def commands(block):
    """Return the words of each of a shell block's commands."""
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language == "console":
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@cache
def program():
    return typer.main.get_command(app)


def command_of(words):
    """Return the subcommand that the words after `learnloop` name, and the rest of them."""
    command, words = program(), list(words)
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    return command, words


def all_commands(group=None, path=()):
    for name, command in (group or program()).commands.items():
        if hasattr(command, "commands"):
            yield from all_commands(command, (*path, name))
        else:
            yield " ".join([*path, name])


def options_of(command):
    return {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}


def parse(text):
    """Check each `learnloop` command line in any text against the real options, and run none."""
    for line in re.findall(r"""(?:^|[\s/])learnloop +(?!cd )([a-z](?:[^"\n]|"[^"\n]*")*)""", text.replace("\\\n", " ")):
        command, rest = command_of(shlex.split(re.split(" [<>|&] ", line)[0], comments=True))
        assert not hasattr(command, "commands"), f"There is no command in: learnloop {line}"
        command.make_context("learnloop", rest)


class _Terminal(io.TextIOWrapper):
    def __init__(self, typed=b""):
        super().__init__(io.BytesIO(typed), encoding="utf-8")

    def isatty(self):
        return True


class Reader(ExitStack):
    """It works in the current folder, and keeps a page's variables and its server from block to block."""

    def __init__(self):
        super().__init__()
        self._names, self._server = {"__name__": "page"}, None

    def follow(self, page):
        for block in blocks(page):
            try:
                self._take(block, page)
            except Exception as error:
                error.add_note(f"In the example at {page.name}:{block.line}")
                raise

    def _take(self, block, page):
        if block.excuse:
            parse(block.text)
            if block.language == "python":
                compile(block.text, page, "exec")
        elif block.language == "python":
            exec(compile("\n" * block.line + block.text, page, "exec"), self._names)
        elif block.language == "pycon":
            for example in doctest.DocTestParser().get_examples(block.text):
                exec(example.source, self._names)
        elif block.language in ("sh", "bash", "shell", "console"):
            for words in commands(block):
                self._shell(words)
        elif named := re.match(r"# ([\w-]+\.\w+)\n", block.text):
            Path(named[1]).write_text(block.text, encoding="utf-8")
        else:
            parse(block.text)  # A systemd unit, a cron line or a mail recipe.

    def _shell(self, words):
        match words:
            case ["learnloop", *rest, "<", given, ">", written]:
                with open(given, encoding="utf-8") as stdin, open(written, "w", encoding="utf-8") as stdout:
                    self._learnloop(rest, stdin, stdout)
            case ["cat" | "tail", *rest] if "|" in rest:
                given, _, name, *rest = rest[rest.index("|") - 1 :]
                assert name == "learnloop"
                with open(given, encoding="utf-8") as stdin:
                    self._learnloop(rest, stdin, _Terminal())
            case ["learnloop", *rest]:
                self._learnloop(rest, _Terminal(b"q\n"), _Terminal())
            case ["curl", address, "--json", body]:
                response = self._server.post(address.removeprefix("localhost:8000"), json=json.loads(body))
                assert response.is_success, response.text
            # These install or measure, so it is only checked that what they name exists.
            case ["pip", "install", wanted]:
                extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
                assert set(re.findall(r"\w+", wanted)) <= set(extras), wanted
            case ["make", target]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text(), target
            case ["python", script, *_] | [script] if script.startswith(("benchmarks/", "../shared/")):
                assert script.startswith("..") or (ROOT / script).exists(), script
            case _:
                raise AssertionError(f"Cannot run `{shlex.join(words)}`. Put <!-- not run: WHY --> above its block.")

    def _learnloop(self, words, stdin, stdout):
        with patch.multiple(sys, stdin=stdin, stdout=stdout), patch("learnloop.serving.server.run", self._serve):
            status = program().main(list(map(os.path.expanduser, words)), "learnloop", standalone_mode=False)
        assert not status, f"`learnloop {shlex.join(words)}` exited with {status}"

    def _serve(self, settings, *_):
        self._server = self.enter_context(TestClient(create_app(settings), base_url="http://localhost:8000"))
