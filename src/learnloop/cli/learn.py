import time
from typing import Annotated

from typer import Option

from learnloop.cli.finishing import Ignore, Keep, ModelFile, ReportFile, Seed, check_outputs, finish, model_path
from learnloop.cli.prepare import Steps
from learnloop.cli.printing import AsJson
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions

_LONGEST_START = 0.5  # In a process that has done more, the time went on something else.
_SAVING_SHARE = 0.01  # More time gives a larger model.
_EXIT_SECONDS = 0.15


@with_read_options
def learn(
    data: DataFiles,
    target: Annotated[list[str], Option(metavar="COL", help="The column to predict. Repeat it for several.")],
    seconds: Annotated[float, Option(help="The most time to spend, from start to saved model.")] = 30,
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
    metric: Annotated[
        str | None, Option(help="The score to optimise, such as auc, f1 or mae. [default: log_loss or rmse]")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="How much each row counts.")] = None,
    baseline: Annotated[str | None, Option(metavar="COL", help="Your present rule or score, to compare with.")] = None,
    models: Annotated[
        str | None,
        Option(
            metavar="NAMES",
            help="One family for a plain model, or several, with commas, to compare and blend: linear, tree, forest, "
            "boosting, neighbours, svm, lda, naive-bayes, network. Settings follow a name, as in 'tree(leaves=4)'.",
        ),
    ] = None,
    steps: Steps = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn to predict a column, judge the model on held-out rows, and save it."""
    # Starting Python and the command line keeps the processor busy, so its time so far says how long that took.
    started = time.monotonic() - min(time.process_time(), _LONGEST_START)
    from learnloop.data.reading import read_table
    from learnloop.supervised.learn import learn

    output = output or model_path(data)
    check_outputs(data, output, report)
    table = read_table(data, reading)
    left = max(seconds * (1 - _SAVING_SHARE) - _EXIT_SECONDS - (time.monotonic() - started), min(seconds, 0.01))
    model = learn(
        table,
        target[0] if len(target) == 1 else target,
        seconds=left,
        task=task,
        split=split,
        ignore=ignore or (),
        keep=keep or (),
        weights=weights,
        baseline=baseline,
        metric=metric,
        models=models,
        steps=steps or (),
        seed=seed,
    )
    finish(model, output, report, as_json)
