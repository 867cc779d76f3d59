"""The manual's pages, and a reader who follows one from top to bottom in this process.

Every Python and shell block runs, unless the line `<!-- not run: WHY -->` stands above it. A block that opens with a
comment such as `# costs.toml` is written to that file. Under `<!-- run: HEADING -->`, the code in that column of the
next table runs too.

What a page shows is compared with what comes out: the lines under a `$` or `>>>` prompt, a plain block straight after
an example, and the comment on an expression. Under `<!-- varies: WHY -->`, a block's numbers are free.
"""

import ast
import doctest
import io
import json
import os
import re
import shlex
import sys
import tomllib
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import typer
from fastapi.testclient import TestClient
from markdown_it import MarkdownIt
from shown import check_comment, check_text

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
    varies: bool = False


@cache
def tokens(text):
    return MarkdownIt().enable("table").parse(text)


def read(page):
    return tokens(page.read_text(encoding="utf-8"))


def inlines(page, kind):
    return [child for token in read(page) for child in token.children or () if child.type == kind]


def blocks(page):
    found, marks, headings, column, after_block = read(page), {}, [], 0, False
    for before, token in zip([None, *found], found, strict=False):
        if token.type == "html_block":
            marks = dict(re.findall(r"<!-- (not run|run|varies): (.+?) -->", token.content))
        elif token.type == "fence":
            language = token.info or _language(token.content)
            language = "output" if language == "text" and after_block else language
            yield Block(language, token.content, token.map[0] + 1, marks.get("not run"), "varies" in marks)
            marks, after_block = {}, "not run" not in marks
        elif token.type == "paragraph_open":
            after_block = False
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
    """Return the words of each of a shell block's commands, with any output that is shown under it."""
    prompt = r"^\$ " if block.language == "console" else "^"
    typed = (text.partition("\n") for text in re.split(prompt, block.text.replace("\\\n", " "), flags=re.MULTILINE))
    return [(words, shown.strip()) for line, _, shown in typed if (words := shlex.split(line, comments=True))]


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


class _Stream(io.TextIOWrapper):
    def __init__(self, buffer, *, terminal=False):
        super().__init__(buffer, encoding="utf-8", write_through=True)
        self.isatty = lambda: terminal

    def close(self):
        """Leave the buffer open, since several streams share it."""


class Reader(ExitStack):
    """It works in the current folder, and keeps a page's variables and its server from block to block."""

    def __init__(self):
        super().__init__()
        self._names, self._server, self._printed = {"__name__": "page"}, None, ""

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
        elif block.language == "output":
            check_text(block.text, self._printed, varies=block.varies)
        elif block.language == "python":
            with self._watching():
                self._python(block, page)
        elif block.language == "pycon":
            for example in doctest.DocTestParser().get_examples(block.text):
                with self._watching():
                    exec(compile(example.source, page, "single"), self._names)
                check_text(example.want, self._printed, varies=block.varies)
        elif block.language in ("sh", "bash", "shell", "console"):
            for words, shown in commands(block):
                # Only `label` needs a terminal. On one, other commands would wrap their lines where the numbers fall.
                with self._watching(terminal=words[1:2] == ["label"]):
                    self._shell(words)
                check_text(shown or "...", self._printed, varies=block.varies)
        elif named := re.match(r"# ([\w-]+\.\w+)\n", block.text):
            Path(named[1]).write_text(block.text, encoding="utf-8")
        else:
            parse(block.text)  # A systemd unit, a cron line or a mail recipe.

    @contextmanager
    def _watching(self, *, terminal=False):
        """Keep what is printed, from the last time that the screen is cleared."""
        screen = io.BytesIO()
        stdin = _Stream(io.BytesIO(b"q\n"), terminal=True)
        with patch.multiple(sys, stdin=stdin, stdout=_Stream(screen, terminal=terminal), stderr=_Stream(screen)):
            yield
        self._printed = re.sub(r"\x1b\[\d*m", "", screen.getvalue().decode().rpartition("\x1b[J")[2])

    def _python(self, block, page):
        lines = [""] * block.line + block.text.splitlines() + [""]
        for statement in ast.parse("\n".join(lines)).body:
            if isinstance(statement, ast.Expr):
                value = eval(compile(ast.Expression(statement.value), page, "eval"), self._names)
                own, below = lines[statement.end_lineno - 1 : statement.end_lineno + 1]
                comment = own.partition("  # ")[2] or (below[2:] if below.startswith("# ") else "")
                check_comment(comment, value, varies=block.varies)
            else:
                exec(compile(ast.Module([statement], []), page, "exec"), self._names)

    def _shell(self, words):
        match words:
            case ["learnloop", *rest, "<", given, ">", written]:
                with open(given, encoding="utf-8") as sys.stdin, open(written, "w", encoding="utf-8") as sys.stdout:
                    self._learnloop(rest)
            case ["cat" | "tail", *rest] if "|" in rest:
                given, _, name, *rest = rest[rest.index("|") - 1 :]
                assert name == "learnloop"
                with open(given, encoding="utf-8") as sys.stdin:
                    self._learnloop(rest)
            case ["learnloop", *rest]:
                self._learnloop(rest)
            case ["curl", address, "--json", body]:
                response = self._server.post(address.removeprefix("localhost:8000"), json=json.loads(body))
                assert response.is_success, response.text
                print(response.text)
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

    def _learnloop(self, words):
        with patch("learnloop.serving.server.run", self._serve):
            status = program().main(list(map(os.path.expanduser, words)), "learnloop", standalone_mode=False)
        assert not status, f"`learnloop {shlex.join(words)}` exited with {status}"

    def _serve(self, settings, host, port, workers, ready):
        served = create_app(settings)
        self._server = self.enter_context(TestClient(served, base_url="http://localhost:8000"))
        ready(f"http://{host}:{port}", served.state.service.deployment)
