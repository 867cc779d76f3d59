from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from learnloop.cli import deciding, forecast, rules, several
from learnloop.cli.finishing import SchedulerAddress
from learnloop.cli.printing import note
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError


@with_read_options
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by `learn` or another job.")],
    data: Annotated[
        list[Path] | None,
        Argument(metavar="DATA...", help="The rows. A forecaster takes newer history, future rows, or nothing."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A .csv, .xlsx, .parquet, .jsonl or folder.")] = None,
    costs: deciding.CostsFile = None,
    threshold: deciding.Threshold = None,
    precision: deciding.Precision = None,
    recall: deciding.Recall = None,
    top: deciding.Top = None,
    positive: deciding.Positive = None,
    coverage: deciding.Coverage = None,
    quantiles: deciding.Quantiles = None,
    density: deciding.Densities = None,
    samples: deciding.Samples = 0,
    seed: Annotated[int, Option(help="Seeds the samples.")] = 0,
    uncertainty: deciding.Uncertainty = False,
    reasons: Annotated[int | None, Option(metavar="N", help="Add each row's N strongest reasons.")] = None,
    target: several.OneTarget = None,
    scheduler: SchedulerAddress = None,
    reading: ReadOptions = GUESS,
) -> None:
    """Write the rows back with a prediction for each and, given costs or a threshold, an action."""
    from learnloop.data.writing import check_output
    from learnloop.decisions.goal import Goal
    from learnloop.loading import load
    from learnloop.scoring import Scoring
    from learnloop.uncertainty.belief import Wanted
    from learnloop.workers import connected

    data = data or []
    if not (data and data[0].is_dir()):  # A folder may be scored into a folder.
        check_output(output, [model, *data, costs], rows=True)
    goal = Goal(costs, threshold, precision, recall, top, positive)
    wanted = Wanted(coverage, quantiles or (), density or (), samples, seed)
    needs_one = bool(goal or uncertainty or reasons is not None or wanted != Wanted(seed=seed))
    loaded = load(model)
    if scheduler and (forecast.is_forecaster(loaded) or rules.are_rules(loaded)):
        raise LearnloopError("This kind of model reads all its rows at once, on one machine. Leave out --scheduler.")
    if forecast.is_forecaster(loaded):
        refused = goal != Goal(costs) or uncertainty or reasons is not None or target is not None
        forecast.predict(loaded, data, output, reading, wanted, costs, refused)
        return
    if not data:
        raise LearnloopError("Name the DATA to predict after the model, or - for standard input.")
    if rules.are_rules(loaded):
        rules.predict(loaded, data, output, reading, plain=not needs_one and target is None)
        return
    scoring = Scoring(
        several.narrowed(loaded, target, needs_one=needs_one), goal, wanted, uncertainty, reasons, reading
    )
    with connected(scheduler) as client:
        scoring.write(data, output, note, client)
