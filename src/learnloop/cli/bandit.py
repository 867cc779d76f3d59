from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from learnloop.cli.finishing import check_outputs, finish
from learnloop.cli.options import Ignore, ReportFile, RowsFile, Seed
from learnloop.cli.printing import AsJson
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    from learnloop.reinforcement.bandits.learner import Bandit

app = Typer(help="Choose actions, and learn from their rewards as they come.", no_args_is_help=True)

BanditFile = Annotated[Path, Argument(metavar="MODEL", help="The bandit's file.")]
ActionColumn = Annotated[str, Option(metavar="COL", help="The action that was taken.")]
RewardColumn = Annotated[str, Option(metavar="COL", help="What it earned: a number, or yes and no.")]
BlankReward = Annotated[
    float | None, Option(metavar="NUMBER", help="What a blank reward means. [default: not known yet]")
]

_CHOOSE = ("bandit", "choose", "{model}", "NEW.csv", "-o", "choices.csv")


@app.command()
def new(
    model: BanditFile,
    actions: Annotated[list[str], Argument(metavar="ACTION...", help="What it chooses among.")],
    method: Annotated[str, Option(metavar="NAME", help="thompson, ucb or epsilon-greedy.")] = "thompson",
    epsilon: Annotated[
        float | None, Option(metavar="SHARE", help="Of choices made at random. [default: 0.02; 0.1 if epsilon-greedy]")
    ] = None,
    ignore: Ignore = None,
    fresh: Annotated[bool, Option("--fresh", help="Replace the file if it exists.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Start a bandit that knows nothing yet."""
    from learnloop.reinforcement.bandits.bandit import bandit

    check_outputs([], model, None)
    if model.expanduser().exists() and not fresh:
        raise LearnloopError(f"{model} exists. Name another file, or replace it with --fresh.")
    started = bandit(_typed(actions), method=method, epsilon=epsilon, ignore=ignore or (), seed=seed)
    finish(started, model, None, as_json, _CHOOSE)


@app.command()
@with_read_options
def choose(
    model: BanditFile,
    data: DataFiles,
    output: RowsFile = None,
    among: Annotated[list[str] | None, Option(metavar="ACTION", help="Offer only these. Repeatable.")] = None,
    reading: ReadOptions = GUESS,
) -> None:
    """Write the rows back with an action for each, and its propensity."""
    from learnloop.data.destination import check_output
    from learnloop.data.reading import as_table
    from learnloop.data.writing import write_beside

    check_output(model, data)
    check_output(output, [model, *data], rows=True)
    table = as_table(data, like=(), options=reading)
    with _changing(model) as bandit:
        choices = bandit.choose_all(table, among)
        bandit.save(model)  # Or the next run would draw the same random numbers.
    write_beside(table, choices, output)


@app.command()
@with_read_options
def learn(
    model: BanditFile,
    data: DataFiles,
    action: ActionColumn = "action",
    reward: RewardColumn = "reward",
    blank_reward: BlankReward = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn from rows with an action and its reward. Give each row once."""
    from learnloop.data.reading import as_table

    check_outputs(data, model, report)
    table = as_table(data, options=reading)
    with _changing(model) as bandit:
        bandit.learn(table, action=action, reward=reward, blank_reward=blank_reward)
        finish(bandit, model, report, as_json, _CHOOSE)


@contextmanager
def _changing(path: Path) -> Iterator["Bandit"]:
    """Make other commands wait, or the last to save would undo what the rest had learned."""
    from learnloop.locking import locked

    _opened(path)  # So that a wrong path is named as such, and leaves no lock file.
    with locked(path):
        yield _opened(path)


def _opened(path: Path) -> "Bandit":
    from learnloop.loading import load
    from learnloop.reinforcement.bandits.learner import Bandit

    if not isinstance(loaded := load(path), Bandit):
        raise LearnloopError(f"{path} is not a bandit. Start one with `learnloop bandit new`.")
    return loaded


def _typed(actions: list[str]) -> list[Any]:
    """Take 1 2 3 as numbers, and anything else as it was typed."""
    whole = all(word.isascii() and word.isdigit() and len(word) < 16 and str(int(word)) == word for word in actions)
    return [int(word) if whole else word for word in actions]
