"""The journal's entries as tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from learnloop.data.memory import from_memory
from learnloop.data.names import match_names
from learnloop.data.numbers import spell_float
from learnloop.journal.journal import Entry, Journal, as_json


class Records(NamedTuple):
    """Two frames with a row for each entry, in time order. They are apart because no name is reserved in `inputs`.

    `served` has `id`, `time`, `model_version`, the answer's columns (`prediction`, any `action` and `propensity`),
    `label` and `label_time`.
    """

    inputs: pl.DataFrame
    served: pl.DataFrame


def records(journal: Journal, *, labelled: bool = False) -> Records:
    return _tabulated(journal.batches(labelled=labelled), lambda entry: entry.inputs)


def examples(journal: Journal) -> Records:
    """Return the labelled rows, with each label among the `inputs` under its target's name, ready to learn from."""
    target = journal.target or "label"
    return _tabulated(journal.batches(labelled=True), lambda entry: example(entry, target))


def example(entry: Entry, target: str) -> dict[str, Any]:
    """Return an entry's row with its label, in place of anything that the caller sent under the target's name."""
    labels = entry.label if isinstance(entry.label, Mapping) else {target: entry.label}
    sent = match_names(labels, entry.inputs).values()
    return {name: cell for name, cell in entry.inputs.items() if name not in sent} | dict(labels)


def _tabulated(batches: Iterable[list[Entry]], inputs: Callable[[Entry], dict[str, Any]]) -> Records:
    parts = [
        (
            _frame([inputs(entry) for entry in batch]),
            _frame([{"id": entry.id, "time": entry.time, "model_version": entry.version} for entry in batch]),
            _frame([entry.answer for entry in batch]),
            _frame([{"label": entry.label, "label_time": entry.label_time} for entry in batch]),
        )
        for batch in batches
    ]
    if not parts:
        names = ("id", "time", "model_version", "prediction", "label", "label_time")
        return Records(pl.DataFrame(), pl.DataFrame(schema=dict.fromkeys(names, pl.String)))
    given, opening, answers, labels = map(_joined, zip(*parts, strict=True))
    own = [cells for cells in answers.get_columns() if cells.name not in (*opening.columns, *labels.columns)]
    moments = (pl.col("time", "label_time").cast(pl.Float64) * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    return Records(given, opening.hstack([*own, *labels.get_columns()]).with_columns(moments))


def _joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Where some batches have text, spell the others' floats so that they read the same under either decimal mark."""
    texts = {name for frame in frames for name, kind in frame.schema.items() if kind == pl.String}
    spelled = (pl.selectors.float() & pl.selectors.by_name(texts, require_all=False)).map_elements(
        spell_float, pl.String
    )
    return pl.concat([frame.with_columns(spelled) for frame in frames], how="diagonal_relaxed")


def _frame(rows: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """Lists and objects become JSON text, and a blank column has no type, so that any two batches can be joined."""
    columns = {}
    for cells in from_memory(rows)[0].get_columns():
        if cells.dtype == pl.Object:
            texts = [cell if cell is None or isinstance(cell, str) else as_json(cell) for cell in cells.to_list()]
            columns[cells.name] = pl.Series(texts, dtype=pl.String)
        else:
            columns[cells.name] = cells if cells.count() else pl.Series([None] * len(cells))
    return pl.DataFrame(columns)
