import time
from pathlib import Path
from typing import Annotated

from typer import Option

from learnloop.cli.inspect import ReportFile
from learnloop.cli.prepare import Steps
from learnloop.cli.printing import AsJson, command_line, note, show, show_json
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
    output: Annotated[Path | None, Option("--output", "-o", help="The model file. [default: DATA.model]")] = None,
    report: ReportFile = None,
    task: Annotated[
        str | None,
        Option(
            help="classification, regression, or multilabel for cells such as a|b. [default: by the target's values]"
        ),
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COL", help="Leave this column out. Repeatable.")] = None,
    keep: Annotated[list[str] | None, Option(metavar="COL", help="Use this column regardless. Repeatable.")] = None,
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
    seed: Annotated[int, Option(help="Seeds every random choice.")] = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn to predict a column, judge the model on held-out rows, and save it."""
    # Starting Python and the command line keeps the processor busy, so its time so far says how long that took.
    started = time.monotonic() - min(time.process_time(), _LONGEST_START)
    from learnloop.data.reading import read_table
    from learnloop.data.writing import check_output
    from learnloop.supervised.learn import learn
    from learnloop.supervised.model import Model

    output = output or Path(f"{data[0].name.split('.')[0].strip('-') or 'data'}.model")
    check_output(output, data)
    check_output(report, [*data, output])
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
    model.save(output)
    if as_json:
        show_json(
            {
                "model": output,
                "target": model.target.name if isinstance(model, Model) else model.targets,
                "task": model.target.task if isinstance(model, Model) else [each.target.task for each in model.models],
                "evaluation": model.evaluation,
                "findings": model.findings,
            }
        )
    else:
        show(
            f"{model}\n\nSaved {output}. Next:\n  {command_line('predict', output, 'NEW.csv', '-o', 'predictions.csv')}"
        )
    if report:
        model.report(report)
        note(f"Wrote {report}.")
