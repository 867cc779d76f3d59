"""What `predict` and `evaluate` do with a result that answers for rows but has no target."""

from pathlib import Path
from typing import Any

from learnloop.cli import several
from learnloop.cli.printing import show, show_json
from learnloop.data.options import ReadOptions
from learnloop.errors import LearnloopError


def has_no_target(loaded: object) -> bool:
    from learnloop.result import RowResult

    return isinstance(loaded, RowResult) and not hasattr(loaded, "evaluation")


def predict(
    loaded: Any, data: list[Path], output: Path | None, reading: ReadOptions, reasons: int | None, *, plain: bool
) -> None:
    """`plain` says that no option was given that needs a target."""
    from learnloop.data.batches import read_batches
    from learnloop.data.writing import write_batches

    if not plain:
        raise LearnloopError("This model has no target, so it has no costs, thresholds or intervals. Leave those out.")
    if reasons is not None and not hasattr(loaded, "explanations"):
        raise LearnloopError("This kind of model gives no reasons. Leave out --reasons.")
    batches = several.predictions(loaded, read_batches(data, loaded.columns, reading))
    if reasons is not None:
        batches = ((table, ours.hstack(loaded.explanations(table, reasons))) for table, ours in batches)
    write_batches(batches, output)


def evaluate(
    loaded: Any,
    data: list[Path] | None,
    labels: str | None,
    positive: str | None,
    reading: ReadOptions,
    *,
    as_json: bool,
    plain: bool,
) -> None:
    from learnloop.data.reading import read_table
    from learnloop.unsupervised.anomalies.result import Outliers

    if not isinstance(loaded, Outliers):
        raise LearnloopError("This model has no target, so labels cannot judge it. Its own report has its scores.")
    if not data or labels is None or not plain:
        raise LearnloopError(
            "To judge outliers, give DATA and its column of labels as --target COL, with no costs, threshold or report."
        )
    scores = loaded.evaluate(read_table(data, reading), labels, positive)
    if as_json:
        show_json({"scores": scores})
    else:
        show("\n".join(f"  {name:<19}{score}" for name, score in scores.items()))
