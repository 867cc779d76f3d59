from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from learnloop.cli import deciding, mail, outliers
from learnloop.cli.finishing import ReportFile
from learnloop.cli.printing import AsJson, note, show, show_json
from learnloop.cli.reading_options import with_read_options
from learnloop.cli.several import OneTarget, narrowed
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError


@with_read_options
def evaluate(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by `learn`.")],
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA...]", help="Labelled rows that it has not learned from. [default: those it held out]"),
    ] = None,
    ham: mail.Ham = None,
    spam: mail.Spam = None,
    costs: deciding.CostsFile = None,
    threshold: deciding.Threshold = None,
    precision: deciding.Precision = None,
    recall: deciding.Recall = None,
    top: deciding.Top = None,
    positive: deciding.Positive = None,
    target: OneTarget = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Judge a saved model on labelled rows and, given costs or a threshold, what its decisions are worth."""
    from learnloop.data.writing import check_output
    from learnloop.decisions.decide import worth
    from learnloop.decisions.goal import Goal
    from learnloop.evaluation.evaluate import judged_rows
    from learnloop.loading import load
    from learnloop.supervised.multi_model import MultiModel

    check_output(report, [model, *(data or ()), *(ham or ()), *(spam or ()), costs])
    goal = Goal(costs, threshold, precision, recall, top, positive)
    loaded = load(model)
    if not hasattr(loaded, "belief") and not isinstance(loaded, MultiModel):
        plain = goal == Goal(positive=positive) and not (ham or spam or report)
        outliers.evaluate(loaded, data, target, positive, reading, as_json=as_json, plain=plain)
        return
    loaded = narrowed(loaded, target, needs_one=bool(goal))
    if ham or spam or mail.is_filter(loaded):
        table = mail.labelled(loaded, data, ham, spam, reading)
    else:
        labels = loaded.label_columns if isinstance(loaded, MultiModel) else [loaded.target.column]
        table = judged_rows(data, (*loaded.columns, *labels), reading) if data else None
    judged = worth(loaded, goal, table, loaded.evaluation.terms) if goal else None
    evaluation = loaded.evaluation if table is None else loaded.evaluate(table)
    if as_json:
        show_json(vars(evaluation) | ({"decisions": judged} if judged else {}))
    else:
        show(f"{evaluation}\n\n{replace(judged, findings=())}" if judged else evaluation)
    if report:
        if not hasattr(loaded, "report"):
            raise LearnloopError(f"{model} has no report, which is for models from `learnloop learn`. Leave it out.")
        loaded.report(report, table, **({"worth": judged} if judged else {}))
        note(f"Wrote {report}.")
