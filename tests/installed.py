"""Try every command of a learnloop that was installed with no extras. `make test-install` runs this."""

import io
import os
import shlex
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import typer

from learnloop.cli.app import app, main

WORKING = """
demo
inspect rows.csv --target sold --report inspect.html
learn rows.csv --target sold --models linear,tree --report learn.html
predict rows.model rows.csv --reasons 1 -o scored.xlsx
evaluate rows.model scored.xlsx --report evaluate.html
show rows.model
drift rows.model rows.csv
update rows.model later.csv --history rows.csv
label blank.csv --target sold --next 5 -o next.csv
prepare rows.csv --step impute(age,mean)
rank rows.csv --target sold
stream rows.csv --target sold -o stream.model
cluster rows.csv
outliers rows.csv
reduce rows.csv
density rows.csv
rules baskets.txt
itemsets baskets.txt
recommend likes.csv --user user --item item
language words.txt --seconds 2
forecast days.csv --target sold --method smoothing
plan machine.csv
play noughts-and-crosses --learn --games 10
policy rows.csv --action offer --reward sold --propensity chance
bandit new offers.model call email
bandit choose offers.model rows.csv
bandit learn offers.model taken.csv --reward sold
mail learn --ham ham.mbox --spam spam.mbox -o mail.model
mail check mail.model one.eml
mail correct mail.model --as ham one.eml
mail filter mail.model
""".strip().splitlines()

# Each with the words that its one message must have.
REFUSED = {
    "serve rows.model": "learnloop[serve]",
    "learn rows.csv --target sold --scheduler tcp://127.0.0.1:1": "learnloop[dask]",
    "learn rows.csv --target sold --pretrained note=auto": "learnloop[pretrained]",
    "recommend likes.csv --user user --item item --method als": "learnloop[recommend]",
    "agent CartPole-v1": "learnloop[agents]",
    "plan FrozenLake-v1": "learnloop[agents]",
    "journal export rows.model": "journal",
    "journal prune rows.model --older-than 1d": "journal",
}


def write_files():
    rng = np.random.default_rng(0)

    def words(count, vocabulary="the bill came late again and our router is slow today"):
        return " ".join(rng.choice(vocabulary.split(), count))

    def letter(vocabulary):
        return f"From: {words(1, vocabulary)}@example.org\nSubject: {words(4, vocabulary)}\n\n{words(30, vocabulary)}\n"

    age = rng.integers(18, 80, 600)
    rows = pl.DataFrame({"age": age, "fee": rng.normal(age), "offer": rng.choice(["call", "email"], 600)})
    rows = rows.with_columns(note=pl.Series(words(8) for _ in age), chance=0.5, sold=rng.binomial(1, age / 90))
    rows[:300].write_csv("rows.csv")
    rows[300:].write_csv("later.csv")
    rows.with_columns(sold=pl.when(pl.col("age") % 3 == 0).then("sold")).write_csv("blank.csv")
    rows.rename({"offer": "action"}).write_csv("taken.csv")
    pl.DataFrame({"user": age, "item": rng.integers(0, 40, 600)}).write_csv("likes.csv")
    pl.DataFrame({"day": np.datetime64("2024-01-01") + np.arange(90), "sold": age[:90]}).write_csv("days.csv")
    Path("baskets.txt").write_text("tea,milk\ntea,milk,jam\njam,bread\n" * 30)
    Path("words.txt").write_text("\n".join(words(10) for _ in range(400)))
    Path("machine.csv").write_text("state,action,next_state,probability,reward\na,go,b,1,1\nb,go,a,1,0\n")
    for name, vocabulary in ("ham", "lunch agenda notes friday thanks"), ("spam", "prize cash winner click free"):
        mail = (f"From sender Mon Jan  1 00:00:00 2024\n{letter(vocabulary)}\n" for _ in range(40))
        Path(f"{name}.mbox").write_text("".join(mail))
    Path("one.eml").write_text(letter("lunch prize notes"))


def run(line):
    """Return a command's exit status and its notes. A traceback ends the run."""
    with (
        open("one.eml") as typed,
        open(os.devnull, "w") as printed,
        patch.multiple(sys, argv=["learnloop", *shlex.split(line)], stdin=typed),
        redirect_stdout(printed),
        redirect_stderr(io.StringIO()) as notes,
    ):
        try:
            main()
        except SystemExit as ended:
            return ended.code, notes.getvalue()


def commands(group, path=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [f"{path}{name} "]


def faults():
    for name in commands(typer.main.get_command(app)):
        if not any(f"{line} ".startswith(name) for line in (*WORKING, *REFUSED)):
            yield f"{name}is not tried"
    if not files("learnloop").joinpath("serving/page/index.html").is_file():
        yield "The server's page is not installed"
    for line in (*WORKING, *REFUSED):
        status, notes = run(line)
        if status != (2 if line in REFUSED else 0) or REFUSED.get(line, "") not in notes:
            yield f"`learnloop {line}` exited with {status}: {notes}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_files()
        sys.exit("\n".join(faults()) or 0)
