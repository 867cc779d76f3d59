"""One idea has one name in every job and command: the one in the reference's first table."""

import inspect
import re

import pytest
from manual import ROOT, all_commands, command_of, options_of

import learnloop as ll
from learnloop.data.options import GUESS

_TABLE = (ROOT / "docs/reference.md").read_text(encoding="utf-8").split("## What jobs share")[1].split("\n## ")[0]
SHARED = dict(re.findall(r"^\| `(\w+)` \| `(--[\w-]+)`", _TABLE, re.MULTILINE))

FUNCTIONS = {name: own for name in ll.__all__ if inspect.isfunction(own := getattr(ll, name))}
FUNCTIONS |= {"apply": ll.steps.apply, "rank": ll.steps.rank}
_RENAMED = {
    "apply": "prepare",
    "bandit": "bandit new",
    "language_model": "language",
    "online": "stream",
    "predict_files": "predict",
    "spam_filter": "mail learn",
}
COMMAND_OF = {name: command for name in FUNCTIONS if (command := _RENAMED.get(name, name)) in set(all_commands())}

# What other libraries call `data`, `target`, `method`, `seed`, `seconds`, `reading` and `ignore`.
_OTHER_WORDS = {"mail", "dataset", "labels", "algorithm", "random_state", "time_limit", "options", "exclude"}
# The shell takes these by position, or not at all.
_NOT_IN_THE_SHELL = {"data", "log", "executor", "bits", "env", "model", "actions"}


def arguments_of(name):
    return inspect.signature(FUNCTIONS[name]).parameters


def options_for(name):
    return options_of(command_of(COMMAND_OF[name].split())[0])


@pytest.mark.parametrize("name", COMMAND_OF)
def test_a_job_and_its_command_take_the_same_shared_names(name):
    given = {argument for argument, option in SHARED.items() if option in options_for(name)}
    taken = SHARED.keys() & arguments_of(name)
    assert taken <= given
    if name not in ("online", "predict_files"):  # Their commands do more than one call.
        assert given <= taken


@pytest.mark.parametrize("name", COMMAND_OF)
def test_each_argument_has_an_option_of_its_name(name):
    for argument in arguments_of(name).keys() - SHARED.keys() - _NOT_IN_THE_SHELL:
        option = "--" + argument.replace("_", "-")
        assert {option, option.removesuffix("s"), option.removesuffix("es")} & options_for(name), argument


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_uses_the_shared_names_and_defaults(name):
    arguments = arguments_of(name)
    assert not arguments.keys() & _OTHER_WORDS
    assert "reading" in arguments or not arguments.keys() & {"data", "log"} or name == "read"
    for argument, default in {"seed": 0, "ignore": (), "keep": (), "pretrained": None, "reading": GUESS}.items():
        assert argument not in arguments or arguments[argument].default == default, argument


@pytest.mark.parametrize("name", list(all_commands()))
def test_a_command_uses_the_shared_options(name):
    command, _ = command_of(name.split())
    options, by_name = options_of(command), {each.opts[0]: each for each in command.params}
    assert not options & {f"--{word}".replace("_", "-") for word in _OTHER_WORDS}
    assert ("-o" in options) == ("--output" in options)
    assert "--json" in options or "--report" not in options
    assert "--separator" in options or "data" not in by_name
    assert all(by_name[option].multiple for option in ("--ignore", "--keep", "--pretrained") if option in options)
    assert "--seed" not in options or by_name["--seed"].default == 0


@pytest.mark.parametrize("name", [name for name in ll.__all__ if hasattr(getattr(ll, name), "save")])
def test_a_result_calls_its_table_data_and_its_row_row(name):
    result = getattr(ll, name)
    for method, first in {"predict": "data", "explain": "data", "drift": "data", "predict_one": "row"}.items():
        if hasattr(result, method) and name != "Forecaster":  # It takes a history and a future.
            _, own, *_ = inspect.signature(getattr(result, method)).parameters.values()
            assert own.name == first or own.kind == own.VAR_POSITIONAL, method
