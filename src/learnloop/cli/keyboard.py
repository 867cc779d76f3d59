"""The screen of `learnloop label`: a row, the keys, and the score so far."""

import codecs
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from learnloop.errors import LearnloopError
from learnloop.supervised.chosen import CHOSEN
from learnloop.supervised.labelling.session import Labelling

_KEYS = "1234567890abcdefghijklmoprtvwxyz"  # All but the commands' own.
_ERASE = ("\x7f", "\x08")
_ENTER = ("\r", "\n")
_STOP = ("\x03", "\x04")
_ESCAPE = "\x1b"
_PASTE, _END_OF_PASTE = "\x1b[200~", "\x1b[201~"
# A paste or an arrow is several characters, and no answer.
_KEYSTROKE = re.compile(r"\x1b\[200~.*?\x1b\[201~|\x1b(?:\[[0-9;]*[@-~]|O.)|.", re.DOTALL)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f]+")  # A cell must not be able to drive the terminal.


def ask_by_key(session: Labelling) -> None:
    """Ask until the rows run out or the user stops."""
    rows = session.next_rows()
    with suppress(KeyboardInterrupt, EOFError), _terminal() as keys:
        screen = _Screen(session, keys)
        while rows and (then := screen.ask(rows[0])) is not None:
            rows = then or session.next_rows()


def keys_for(classes: list[Any]) -> dict[str, Any]:
    """Give each class a key. A digit has its own, and the others keep theirs as classes are added after them.

    >>> keys_for(["spam", "ham"]), keys_for([7, 0, "other"])
    ({'1': 'spam', '2': 'ham'}, {'7': 7, '0': 0, 'a': 'other'})
    """
    keys = {str(label): label for label in classes if re.fullmatch("[0-9]", str(label))}
    free = _KEYS[10:] if keys else _KEYS
    return keys | dict(zip(free, (label for label in classes if str(label) not in keys), strict=False))


class _Screen:
    def __init__(self, session: Labelling, keys: Iterator[str]) -> None:
        self._session, self._keys = session, keys
        self._news = " ".join(
            f.message for f in session.findings if f.kind in ("new_target", "lost_answers", "unreadable")
        )
        self._top = 0  # The first of the row's lines that is shown.

    def ask(self, row: int) -> list[int] | None:
        """Take one answer. Return the row to show next if that is settled, or None to stop."""
        session, self._top = self._session, 0
        while True:
            self._draw(row)
            match key := next(self._keys).lower():
                case "q":
                    return None
                case "s":
                    session.skip(row)
                    self._news = f"Skipped row {row + 1:,}."
                    return []
                case "u":
                    undone = session.undo()
                    self._news = "There is nothing to undo." if undone is None else "Took back this row's answer."
                    return [row if undone is None else undone]
                case " ":
                    self._top += self._room
                case _ if (answer := self._answer_for(key, row)) is not None:
                    try:
                        meant = session.meaning(answer)
                    except LearnloopError as error:
                        self._news = str(error)
                        continue
                    session.answer(row, meant)
                    self._news = f"Row {row + 1:,} is {meant}."
                    return []

    def _answer_for(self, key: str, row: int) -> Any:
        if self._session.is_number:
            return self._typed(row, key) if key in "0123456789+-.,$€£(" else None
        return self._typed(row, "") if key == "n" else keys_for(self._session.classes).get(key)

    def _typed(self, row: int, text: str) -> str | None:
        """Return a line of typing, or None if it was given up."""
        while True:
            self._draw(row, f"{self._session.target} (Enter to accept, Esc to cancel): {text}")
            if (key := next(self._keys)) in (*_ENTER, _ESCAPE):
                return text if key != _ESCAPE and text.strip() else None
            if key.startswith(_PASTE):
                key = _UNPRINTABLE.sub(" ", key[len(_PASTE) : -len(_END_OF_PASTE)]).strip()
            text = text[:-1] if key in _ERASE else text + key * key.isprintable()

    def _draw(self, row: int, typing: str = "") -> None:
        width, height = shutil.get_terminal_size()
        width = max(min(width - 1, 140), 20)
        head = _wrapped([*str(self._session).split("\n"), self._news], width)
        foot = [*_columns(self._choices(), width), *_wrapped([typing or self._commands()], width)]
        foot[-1] += " " * typing.endswith(" ")  # Wrapping drops it, and the cursor would not move.
        body = self._row_lines(row, width)
        self._room = max(height - len(head) - len(foot) - 4, 3)
        self._top = self._top if self._top < len(body) else 0
        title = f"Row {row + 1:,}" + " (space shows more)" * (len(body) > self._room)
        lines = [*head, "", f"\x1b[1m{title}\x1b[0m", *body[self._top : self._top + self._room], "", *foot]
        sys.stdout.write("\x1b[H\x1b[J" + "\n".join(lines))
        sys.stdout.flush()

    def _choices(self) -> list[str]:
        counts = self._session.counts
        return [
            f"[{key}] {label} ({counts[label]:,})"
            for key, label in sorted(keys_for(list(counts)).items(), key=lambda item: _KEYS.index(item[0]))
        ]

    def _commands(self) -> str:
        if self._session.is_number:
            first = "Type a number, then Enter"
        elif not self._session.classes:
            first = "[n] type the first label"
        else:
            first = "[n] type a label"
        return f"{first}   [s] skip   [u] undo   [q] quit"

    def _row_lines(self, row: int, width: int) -> list[str]:
        """Show the cells as they were typed: short ones side by side, then long ones in full."""
        session = self._session
        cells = zip(session.data.cells.columns, session.data.cells.row(row), strict=True)
        shown = [
            f"{name}: {'' if cell is None else cell}" for name, cell in cells if name not in (session.target, CHOSEN)
        ]
        long = [text for text in shown if len(text) > width // 2 - 3]
        return [*_columns([text for text in shown if text not in long], width), *_wrapped(long, width)]


def _wrapped(texts: list[str], width: int) -> list[str]:
    each = (textwrap.wrap(_UNPRINTABLE.sub(" ", text), width, subsequent_indent="  ") or [""] for text in texts)
    return list(chain.from_iterable(each))


def _columns(texts: list[str], width: int) -> list[str]:
    texts = [_UNPRINTABLE.sub(" ", text) for text in texts]
    each = max(map(len, texts), default=0) + 3
    across = max(width // each, 1)
    return [
        "".join(text.ljust(each) for text in texts[at : at + across]).rstrip() for at in range(0, len(texts), across)
    ]


@contextmanager
def _terminal() -> Iterator[Iterator[str]]:
    """Yield keys as they are pressed, on a screen of their own."""
    sys.stdout.write("\x1b[?1049h\x1b[?2004h")  # The second has the terminal bracket what is pasted.
    try:
        if sys.platform == "win32":
            from typer import getchar

            yield iter(getchar, "")
        else:
            import termios
            import tty

            # The mode is held throughout. Set anew for each key, it would drop those pressed while a row is chosen.
            mode = termios.tcgetattr(sys.stdin)
            tty.setcbreak(sys.stdin)
            quiet = termios.tcgetattr(sys.stdin)
            quiet[tty.LFLAG] &= ~termios.ISIG  # Ctrl-C comes as a key, since polars' handler would resume the wait.
            termios.tcsetattr(sys.stdin, termios.TCSANOW, quiet)
            try:
                yield _keystrokes()
            finally:
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, mode)
    finally:
        sys.stdout.write("\x1b[?2004l\x1b[?1049l")
        sys.stdout.flush()


def _keystrokes() -> Iterator[str]:
    typed, decoder = "", codecs.getincrementaldecoder(sys.stdin.encoding)("replace")
    while more := os.read(sys.stdin.fileno(), 4096):
        typed += decoder.decode(more)
        if typed.rfind(_PASTE) > typed.rfind(_END_OF_PASTE) and not typed.endswith(_STOP):
            continue
        for key in _KEYSTROKE.findall(typed):
            if key in _STOP:
                raise KeyboardInterrupt
            yield key
        typed = ""
    raise EOFError
