"""Everything settled before learning: the target, the rows, the inputs and the split."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.splits import Layout, Split
from learnloop.data.table import Table
from learnloop.data.target import Target, find_target
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.supervised.identifiers import is_identifier

FEWEST_ROWS = 5


@dataclass(frozen=True)
class Request:
    """What the user asked of the data: the arguments of `learn` of the same names."""

    target: str
    task: str | None = None
    split: Split | str = "auto"
    ignore: Iterable[str] = ()
    keep: Iterable[str] = ()
    weights: Any = None
    baseline: str | None = None
    metric: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class Prepared:
    """The rows to learn from. `rows` gives their positions in the table as it was given."""

    table: Table
    rows: Ints
    target: Target
    columns: tuple[Column, ...]
    labels: Array  # Class indices, or numbers.
    weights: Floats  # Averaging 1.
    metric: str
    split: Split
    layout: Layout
    findings: tuple[Finding, ...]


def prepare(table: Table, request: Request) -> Prepared:
    target, findings = find_target(table, request.target, request.task)
    labels = target.encode(table.values[target.name])
    if blank := int(np.isnan(labels).sum()):
        message = f"Set aside {blank:,} of {len(table):,} rows, in which {target.name!r} is blank."
        findings.append(Finding("blank_labels", (target.name,), message))
    rows = np.flatnonzero(~np.isnan(labels))
    if len(rows) < FEWEST_ROWS:
        raise DataError(f"Only {len(rows)} rows have a label, and judging a model takes {FEWEST_ROWS}. Add more rows.")
    table, labels = table.take(rows), labels[rows].astype(np.int64 if target.classes else np.float64)

    ignore, keep = ({table.find(name) for name in names} for names in (request.ignore, request.keep))
    columns = []
    for name, column in table.columns.items():
        if name == target.name or name in ignore or column.kind == "other":
            continue
        if name not in keep and is_identifier(table.values[name], column):
            message = f"Left out {name!r}: it identifies rows and says nothing about new ones. To use it, keep it."
            findings.append(Finding("identifier", (name,), message))
        else:
            columns.append(column)
    if not columns:
        raise DataError(
            f"No column is left to predict {target.name!r} from. Add inputs, or keep one that was left out."
        )

    strata: Array = labels if target.classes else labels.argsort(kind="stable").argsort() * 10 // len(labels)
    return Prepared(
        table=table,
        rows=rows,
        target=target,
        columns=tuple(columns),
        labels=labels,
        weights=np.ones(len(rows)),
        metric="log_loss" if target.classes else "rmse",
        split="random",
        layout=Layout(np.arange(len(rows)), strata),
        findings=(*table.findings, *findings),
    )
