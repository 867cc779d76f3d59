import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from learnloop.cli.finishing import check_outputs, finish, model_path
from learnloop.cli.options import (
    Ignore,
    Keep,
    ModelFile,
    Pretrained,
    ReportFile,
    SchedulerAddress,
    Seconds,
    Seed,
    pretrained_of,
)
from learnloop.cli.prepare import Steps
from learnloop.cli.printing import AsJson
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    from learnloop.data.table import Table

_LONGEST_START = 0.5  # In a process that has done more, the time went on something else.
_SAVING_SHARE = 0.01  # More time gives a larger model.
_EXIT_SECONDS = 0.15


@with_read_options
def learn(
    data: DataFiles,
    target: Annotated[list[str], Option(metavar="COL", help="The column to predict. Repeat it for several.")],
    seconds: Seconds = 30,
    output: ModelFile = None,
    report: ReportFile = None,
    task: Annotated[
        str | None,
        Option(
            help="classification, regression, or multilabel for cells such as a|b. [default: by the target's values]"
        ),
    ] = None,
    ignore: Ignore = None,
    keep: Keep = None,
    split: Annotated[
        str, Option(help="auto, random, group:COL, time:COL, stratified:COL, or time for the order of the rows.")
    ] = "auto",
    folds: Annotated[
        int | None, Option(metavar="K", help="For k-fold cross-validation. [default: by the rows and the seconds]")
    ] = None,
    metric: Annotated[
        str | None, Option(help="The score to optimise, such as auc, f1 or mae. [default: log_loss or rmse]")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="How much each row counts.")] = None,
    baseline: Annotated[str | None, Option(metavar="COL", help="Your present rule or score, to compare with.")] = None,
    models: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="One family for a plain model, or several to compare and blend: linear, tree, forest, boosting, "
            "neighbours, svm, lda, naive-bayes, network. Settings follow a name, as in 'tree(leaves=4)'. Repeat it, "
            "or use commas.",
        ),
    ] = None,
    steps: Steps = None,
    unlabelled: Annotated[
        bool,
        Option(
            help="Let rows with a blank target help, where they are most of the table. To choose how, name "
            "self-training, label-spreading, cluster-then-label, autoencoder or masked-cells in --models."
        ),
    ] = True,
    rule: Annotated[
        list[str] | None,
        Option(metavar="'LABEL: CONDITION'", help="A noisy label for such rows, as in 'bad: debt > 9000'. Repeatable."),
    ] = None,
    answers: Annotated[
        Path | None, Option(metavar="FILE", help="Fill in the target with the answers from `learnloop label`.")
    ] = None,
    pretrained: Pretrained = None,
    seed: Seed = 0,
    scheduler: SchedulerAddress = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn to predict a column, judge the model on held-out rows, and save it."""
    # Starting Python and the command line keeps the processor busy, so its time so far says how long that took.
    started = time.monotonic() - min(time.process_time(), _LONGEST_START)
    from learnloop.data.reading import read_table
    from learnloop.supervised.learn import learn
    from learnloop.workers import connected

    output = output or model_path(data)
    check_outputs([*data, answers], output, report)
    table = None
    if answers:
        table, task = _with_answers(read_table(data, reading), target, answers, task)
    with connected(scheduler) as client:
        left = max(seconds * (1 - _SAVING_SHARE) - _EXIT_SECONDS - (time.monotonic() - started), min(seconds, 0.01))
        model = learn(
            data if table is None else table,
            target[0] if len(target) == 1 else target,
            seconds=left,
            task=task,
            split=split,
            folds=folds,
            ignore=ignore or (),
            keep=keep or (),
            weights=weights,
            baseline=baseline,
            metric=metric,
            models=models or None,
            steps=steps or (),
            unlabelled=unlabelled,
            rules=rule,
            pretrained=pretrained_of(pretrained),
            seed=seed,
            executor=client,
            reading=reading if table is None else GUESS,
        )
    finish(model, output, report, as_json)


def _with_answers(table: "Table", targets: list[str], answers: Path, task: str | None) -> tuple["Table", str]:
    from learnloop.supervised.labelling.starting import label

    if len(targets) > 1:
        raise LearnloopError("A file of answers is for one target. Name only that one.")
    if not answers.expanduser().is_file():
        raise LearnloopError(f"There is no file {answers}. Give the one that `learnloop label` named when it ended.")
    session = label(table, targets[0], answers=answers, task=task)
    return session.table, "regression" if session.is_number else "classification"
