"""Each row's reasons, in the user's own columns and values, adding up to its prediction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from learnloop.arguments import check_whole
from learnloop.arrays import Floats, Ints
from learnloop.data.names import match_names, unused_name
from learnloop.data.plain import blanks, spell
from learnloop.data.summaries import ColumnSummary, reference_rows
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.errors import LearnloopError
from learnloop.estimate import figure
from learnloop.evaluation.shapley import MOST_WORDS, Credits, shapley, steps
from learnloop.predictor import Predictor
from learnloop.wording import shortened, suggestion

_STEPS_PER_ROW = 280  # About a third of them need a prediction: the rest repeat a row that has one.
_FEWEST_REFERENCES, _EMBEDDED_REFERENCES, _MOST_REFERENCES = 2, 8, 32
_REASONS_IN_WORDS = 3
_LONGEST_VALUE = 60


@dataclass(frozen=True)
class Reason:
    text: str
    effect: float


def explain(
    predictor: Predictor,
    summaries: Sequence[ColumnSummary],
    table: Table,
    reasons: int | None = None,
    label: Any = None,
) -> pl.DataFrame:
    """Do the work of `Model.explain` on a table that was read like the predictor's columns."""
    if reasons is not None:
        check_whole(reasons, "reasons", least=1)
    target, expected = predictor.target, predictor.expected(table)
    outputs = _outputs(target, expected, label)
    credits = shapley(predictor.expected, table, reference(summaries))
    rows, names = np.arange(len(table)), [summary.column.name for summary in summaries]
    effects = credits.effects[rows, :, outputs]
    explains = pl.Series([f"p_{label}" for label in target.classes] or ["prediction"])[outputs]
    start = {"explains": explains, "base": pl.Series(credits.base[outputs])}
    ranked = _ranked(table, names, credits, outputs, reasons or _REASONS_IN_WORDS)
    if reasons is not None:
        return pl.DataFrame(start | _top(ranked, reasons, effects.sum(axis=1)))

    sentences = ["; ".join(f"{reason.text} ({signed(reason.effect)})" for reason in own) for own in ranked]
    ours = start | {"total": pl.Series(expected[rows, outputs]), "reasons": pl.Series(sentences, dtype=pl.String)}
    theirs = {name: pl.Series(values) for name, values in zip(names, effects.T, strict=True)}
    return pl.DataFrame({unused_name(name, names): values for name, values in ours.items()} | theirs)


def reference(summaries: Sequence[ColumnSummary]) -> Table:
    """Return the rows that effects are measured from: as many as the length of a walk leaves time for."""
    count = _STEPS_PER_ROW // steps([summary.column for summary in summaries]) // 2 * 2
    most = _EMBEDDED_REFERENCES if any(summary.column.embedded for summary in summaries) else _MOST_REFERENCES
    return reference_rows(summaries, min(max(count, _FEWEST_REFERENCES), most))


def signed(effect: float) -> str:
    return ("+" if effect > 0 else "") + figure(effect)


def _outputs(target: Target, expected: Floats, label: Any) -> Ints:
    """Return which column of `expected` to explain in each row."""
    if label is None:
        return expected.argmax(axis=1)
    if not target.classes:
        raise LearnloopError(f"Target {target.name!r} is a number, so it has no label {label!r}. Leave `label` out.")
    if (index := target.index_of(label)) is None:
        choices = suggestion(str(label), map(str, target.classes))
        raise LearnloopError(f"Target {target.name!r} has no class {label!r}. {choices}")
    return np.full(len(expected), index)


def _ranked(table: Table, names: Sequence[str], credits: Credits, outputs: Ints, most: int) -> list[list[Reason]]:
    """Return each row's strongest reasons. Each credited word of a text is a reason of its own."""
    typed = {
        name: table.cells.get_column(own).to_list() for name, own in match_names(names, table.cells.columns).items()
    }
    blank = {name: blanks(table.values[name], table.columns[name]) for name in names}

    def reasons_in(name: str, row: int, effect: float) -> list[Reason]:
        value = "" if blank[name][row] else _readable(typed[name][row])
        words = credits.words[name][row] if name in credits.words else {}
        found = [Reason(f"{name} has “{word}”", float(part[outputs[row]])) for word, part in words.items()]
        if words:
            text = f"the rest of {name}" if len(words) == MOST_WORDS else f"{name} has no other words"
            effect -= sum(reason.effect for reason in found)
        else:
            text = f"{name} = {shortened(value, _LONGEST_VALUE)}"
        return [*found, Reason(text if value else f"{name} is blank", effect)]

    # Only the strongest columns are put into words, and the texts, whose words may cancel out.
    effects = credits.effects[np.arange(len(outputs)), :, outputs]
    texts = [index for index, name in enumerate(names) if name in credits.words]
    strengths = np.abs(effects)
    strengths[:, texts] = np.inf
    strongest = np.sort(np.argsort(-strengths, axis=1, kind="stable")[:, : most + len(texts)], axis=1)
    ranked = []
    for row, (indices, own) in enumerate(zip(strongest.tolist(), effects.tolist(), strict=True)):
        reasons = [reason for index in indices for reason in reasons_in(names[index], row, own[index]) if reason.effect]
        ranked.append(sorted(reasons, key=lambda reason: -abs(reason.effect))[:most])
    return ranked


def _readable(cell: Any) -> str:
    """A cell as it was typed, but for a number that some program wrote in full.

    >>> [_readable(cell) for cell in (0.1 + 0.2, "0,7782805429864253", 1e-5 / 3, 1e8 / 3)]
    ['0.3', '0,778281', '3.33333e-06', '33333333']
    >>> [_readable(cell) for cell in ("1234567.25", 12345678901234)]
    ['1234567.25', '12345678901234']
    """
    text = spell(cell).strip()
    if not (found := re.fullmatch(r"-?(\d+)([.,])\d{9,}(e[+-]\d+)?", text)):
        return text
    return f"{float(text.replace(',', '.')):.{max(6, len(found[1]))}g}".replace(".", found[2])


def _top(ranked: Sequence[Sequence[Reason]], count: int, totals: Floats) -> dict[str, pl.Series]:
    columns = {}
    for place in range(count):
        found = [own[place] if place < len(own) else None for own in ranked]
        columns[f"reason_{place + 1}"] = pl.Series([r.text if r else None for r in found], dtype=pl.String)
        columns[f"effect_{place + 1}"] = pl.Series([r.effect if r else 0.0 for r in found], dtype=pl.Float64)
    return columns | {"effect_rest": pl.Series(totals - [sum(reason.effect for reason in own) for own in ranked])}
