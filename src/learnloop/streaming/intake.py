"""Meeting a table of a stream: its new columns with their formats, its new classes, and its labels."""

from dataclasses import replace

import numpy as np

from learnloop.arrays import Floats
from learnloop.data.names import find_name
from learnloop.data.options import GUESS
from learnloop.data.table import Table
from learnloop.data.tabulating import type_afresh
from learnloop.findings import Finding
from learnloop.streaming.inputs import Inputs
from learnloop.streaming.labels import Labels

_ABOUT_FORMATS = ("format", "decimal_mark", "date_order")  # The reader's other findings are about its own types.


def take_in(
    table: Table, inputs: Inputs, labels: Labels, *, is_first: bool, has_learned: bool
) -> tuple[Labels, Floats, list[Finding]]:
    """Add its columns to `inputs`. Return `labels` with its classes, and each row's. A refusal changes nothing."""
    header, findings = inputs.header(table.cells.columns), list(table.findings)
    name, unsettled = labels.column.name, not labels.classes and not has_learned
    if is_first and (len(table) or not labels.task):
        find_name(name, table.cells.columns, "target column")
        for ignored in inputs.ignore:
            find_name(ignored, table.cells.columns)
    if inputs.needs_formats(table, header) or (is_first and table.origin.options != GUESS):
        table = type_afresh(table.cells, table.origin)
    elif unsettled and header.target is not None:
        alone = replace(table.origin, options=GUESS)  # The options may name other columns.
        table = replace(type_afresh(table.cells.get_column(header.target).to_frame(), alone), cells=table.cells)
    findings += [finding for finding in table.findings if finding.kind in _ABOUT_FORMATS]
    if header.target is None:
        truths = np.full(len(table), np.nan)
        findings += [Finding("no_labels", (name,), f"Rows without {name!r} taught nothing.")] * bool(len(table))
    else:
        labels, guesses = labels.settled_by_table(table, header.target) if unsettled else (labels, [])
        if is_first and (found := table.columns.get(header.target)):
            labels = replace(labels, column=replace(labels.column, missing=found.missing))
        labels, truths, misfits = labels.encode_all(table.cells.get_column(header.target).alias("cell"))
        findings += [*guesses, *misfits]
    labels.check_ready()
    inputs.meet_table(table, header)
    return labels, truths, findings
