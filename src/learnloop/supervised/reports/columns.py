"""The section of a report that says which columns matter, and how."""

from typing import TYPE_CHECKING

import numpy as np

from learnloop.data.plain import brief
from learnloop.estimate import figure
from learnloop.evaluation.explain import signed
from learnloop.evaluation.importance import Effect, effect, importance
from learnloop.report.axes import axis_of
from learnloop.report.sections import Axis, Bar, Bars, Block, Curve, Plot, Section
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.supervised.model import Model

_MOST_RANKED = 15
_MOST_SHOWN = 6
_MOST_WORDS = 12
_MOST_CLASSES = 4
_LEAST_SHOWN = 0.03  # Of the first column's importance.


def columns_section(model: "Model") -> Section:
    title, classes = "The columns that matter", model.target.classes
    scale = 1 if classes else model.held_out.labels.std()  # Below float32's rounding, a move is no move.
    moves = {name: move for name, move in importance(model, model.summaries).items() if move > 1e-7 * scale}
    pictures = [column.name for column in model.columns if column.pictures]
    caveat = [
        f"Pictures cannot be made up, so how much {listing(pictures)} matters is not measured, though it may matter "
        "most. Any other column is judged as if the picture were blank."
    ] * bool(pictures)
    if not moves:
        return Section(title, caveat or ["The predictions do not change with any column's common values."])
    ranked = list(moves.items())[:_MOST_RANKED]
    bars = [Bar(name, move, f"{100 * move:.1f} points" if classes else figure(move)) for name, move in ranked]
    caption = f"How far the {'probabilities move' if classes else 'prediction moves'}, on average, when only that "
    caption += "column's value is swapped for another."
    if rest := len(model.summaries) - len(pictures) - len(ranked):
        caption += f" The other {'column matters' if rest == 1 else f'{rest:,} columns matter'} less."
    summaries = {summary.column.name: summary for summary in model.summaries}
    shown = [summaries[name] for name, move in ranked[:_MOST_SHOWN] if move > _LEAST_SHOWN * ranked[0][1]]
    effects = [effect(model, model.summaries, summary) for summary in shown]
    blocks: list[Block] = [
        "This is what the model leans on, which need not be what causes the outcome. It is measured on made-up rows "
        "that mix each column's common values at random, so columns that go together are judged apart.",
        *caveat,
        Bars("Importance", bars, caption),
        "Each chart below changes one column, and shows the average prediction.",
        *(_effect(model, found) for found in effects if len(found.values)),
    ]
    return Section(title, blocks)


def _effect(model: "Model", found: Effect) -> Block:
    column, classes, positive = found.column, model.target.classes, model.evaluation.terms.positive
    changes = found.expected - found.usual
    outputs = [positive] if positive is not None else np.argsort(-np.ptp(changes, axis=0))[:_MOST_CLASSES].tolist()
    what = f"chance of {classes[outputs[0]]!r}" if classes else f"predicted {model.target.name}"
    if not isinstance(found.values, list) and column.kind != "boolean":
        several = len(outputs) > 1
        curves = [
            Curve(found.values, found.expected[:, k], str(classes[k]) if several else "", "marked line")
            for k in sorted(outputs)
        ]
        up = Axis("chance of each class" if several else what, "percent" if classes else "linear")
        return Plot(column.name, axis_of(column), up, curves)

    names = found.values if isinstance(found.values, list) else [brief(value, column) for value in found.values]
    change = changes[:, outputs[0]]
    strongest = sorted(np.argsort(-np.abs(change), stable=True)[:_MOST_WORDS], key=lambda index: -change[index])
    bars = [Bar(names[i], change[i], f"{100 * change[i]:+z.1f}" if classes else signed(change[i])) for i in strongest]
    cause = "from adding this word rather than a typical one" if column.kind == "text" else "from the average"
    return Bars(column.name, bars, f"Change in the {what}{', in points,' * bool(classes)} {cause}.")
