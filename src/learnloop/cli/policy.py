from pathlib import Path
from typing import Annotated, Any

from typer import Option

from learnloop.cli.bandit import ActionColumn, BlankReward, RewardColumn
from learnloop.cli.finishing import check_outputs, finish, model_path
from learnloop.cli.options import Ignore, Keep, ModelFile, ReportFile, Seed
from learnloop.cli.printing import AsJson
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions


def _column(help: str) -> Any:
    return Option(metavar="COL", help=help)


@with_read_options
def policy(
    data: DataFiles,
    action: ActionColumn = "action",
    reward: RewardColumn = "reward",
    propensity: Annotated[
        str | None, _column("The chance of the action taken. [default: propensity, or else estimated]")
    ] = None,
    episode: Annotated[str | None, _column("Names each row's sequence, if actions bear on later rewards.")] = None,
    step: Annotated[str | None, _column("Orders an episode's rows. [default: as they come]")] = None,
    ended: Annotated[str | None, _column("True where an episode really ended, and was not cut off.")] = None,
    discount: Annotated[float, Option(help="What a reward is worth for each step of delay.")] = 1.0,
    compare: Annotated[
        list[str] | None,
        Option(metavar="POLICY", help="Also judge an action, a column of actions, or a .model file. Repeatable."),
    ] = None,
    group: Annotated[str | None, _column("Names the customer behind several rows. [default: looked for]")] = None,
    blank_reward: BlankReward = None,
    ignore: Ignore = None,
    keep: Keep = None,
    seconds: Annotated[
        float | None, Option(metavar="N", help="The most time to take, by cutting fits short. [default: no limit]")
    ] = None,
    output: ModelFile = None,
    report: ReportFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn which action to take from a log of actions and rewards, and estimate what that would earn.

    DATA may also be a served bandit, or its journal.
    """
    from learnloop.loading import load
    from learnloop.reinforcement.logged.policy import policy as learn_policy

    files = {given: Path(given) for given in compare or () if given.endswith(".model")}
    output = output or model_path(data, "policy")
    check_outputs([*data, *files.values()], output, report)
    compared = {given: load(given) for given in files} | {given: given for given in compare or () if given not in files}
    compared.pop("uniform", None)  # It is always judged.
    result = learn_policy(
        data,
        action,
        reward,
        propensity,
        episode=episode,
        step=step,
        ended=ended,
        discount=discount,
        compare=compared,
        group=group,
        blank_reward=blank_reward,
        ignore=ignore or (),
        keep=keep or (),
        seconds=seconds,
        seed=seed,
        reading=reading,
    )
    finish(result, output, report, as_json)
