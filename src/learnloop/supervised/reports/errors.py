"""The sections of a report that show how, where and on which rows a model is wrong."""

from collections.abc import Sequence

import numpy as np

from learnloop.data.plain import brief
from learnloop.data.summaries import spread_rows
from learnloop.data.target import Target
from learnloop.estimate import figure, percent
from learnloop.evaluation.curves import errors, most_doubted, stated_chances, thinned
from learnloop.evaluation.evaluate import Evaluation
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.scores import MOST_DRAWN_CLASSES
from learnloop.evaluation.segments import Segment
from learnloop.report.sections import Axis, Block, Curve, HeatMap, Listing, Plot, Section

_MOST_CLASSES_IN_MATRIX = 26
_POINTS_PER_CURVE = 300
_MOST_DOTS = 1000
_SHARE = (-0.01, 1.02)


def answers_section(evaluation: Evaluation) -> Section:
    """The confusion matrix, and the ROC and precision-recall curves."""
    blocks = [*_confusion(evaluation), *_sweeps(evaluation)] if evaluation.classes else []
    return Section("Right and wrong answers", blocks)


def _confusion(evaluation: Evaluation) -> list[Block]:
    counts, names = np.array(evaluation.confusion), [*map(str, evaluation.classes), "(never seen)"]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    right = np.eye(len(counts), counts.shape[1]) > 0
    blocks: list[Block] = []
    if (classes := counts.shape[1]) <= _MOST_CLASSES_IN_MATRIX:
        actual, answered = Axis("Actual", ticks=names[: len(counts)]), Axis("Predicted", ticks=names[:classes])
        caption = (
            "Counts of rows. Blue is right and orange wrong; the deeper, the larger the share of the actual class."
        )
        blocks.append(
            HeatMap("Confusion matrix", actual, answered, counts, ",.0f", np.where(right, shares, -shares), caption)
        )
    wrong = np.where(right, 0, counts).ravel()
    mistakes = [cell for cell in np.argsort(-wrong, stable=True)[:6] if wrong[cell]]
    if classes > 4 and mistakes:
        rows = [
            [names[cell // classes], names[cell % classes], f"{counts.flat[cell]:,.0f}", percent(shares.flat[cell])]
            for cell in mistakes
        ]
        blocks.append(Listing(["Actual", "Taken for", "Rows", "Share of the actual class"], rows, "Commonest mistakes"))
    return blocks


def _sweeps(evaluation: Evaluation) -> list[Block]:
    classes, positive, sizes = evaluation.classes, evaluation.terms.positive, np.sum(evaluation.confusion, axis=1)
    sweeps, shares = evaluation.curves.sweeps if evaluation.curves else {}, sizes / sizes.sum()
    shown = sorted(sorted(sweeps, key=lambda index: -shares[index])[:MOST_DRAWN_CLASSES])
    roc, precision = [], []
    for index in shown:
        _, alarm_rates, recalls, precisions = thinned(sweeps[index], _POINTS_PER_CURVE).T
        roc.append(Curve([0, *alarm_rates], [0, *recalls], str(classes[index])))
        precision.append(Curve([0, *recalls], [precisions[0], *precisions], str(classes[index])))
    if not roc:
        return []
    roc.append(Curve([0, 1], [0, 1], "guessing", "guide"))
    if positive is not None:
        alarms, found, right = ([evaluation.scores[n].value] for n in ("false_positive_rate", "recall", "precision"))
        roc.append(Curve(alarms, found, "the model's answers", "marks"))
        precision.append(Curve([0, 1], [shares[positive]] * 2, "guessing", "guide"))
        precision.append(Curve(found, right, "the model's answers", "marks"))
    which = f" The {len(shown)} commonest classes, each against the rest." * (2 < len(shown) < len(classes))
    recall = Axis("Share found (recall)", "percent", _SHARE)
    return [
        "The model can be made to flag more rows or fewer. These curves show every such choice.",
        Plot(
            "ROC curve",
            Axis("False alarm rate", "percent", _SHARE),
            recall,
            roc,
            caption=f"Flagging more rows finds more, and raises more false alarms. The top left is best.{which}",
        ),
        Plot(
            "Precision-recall curve",
            recall,
            Axis("Flags that are right (precision)", "percent", _SHARE),
            precision,
            caption=f"The more rows must be found, the fewer of the flags are right. The top right is best.{which}",
        ),
    ]


def sizes_section(target: Target, evaluation: Evaluation, held_out: HeldOut) -> Section:
    """Calibration for classes, or residuals for a number."""
    if target.classes:
        return Section("Calibration", _calibration(evaluation, held_out))
    return Section("Residuals", _residuals(target, held_out))


def _calibration(evaluation: Evaluation, held_out: HeldOut) -> list[Block]:
    positive, bins = evaluation.terms.positive, evaluation.calibration_curve()
    predicted, observed, low, high = (bins[name].to_numpy() for name in ("predicted", "observed", "low", "high"))
    chances, _ = stated_chances(held_out.expected, held_out.labels, positive)
    of = "the likeliest class" if positive is None else repr(evaluation.positive)
    gap, along = evaluation.scores["calibration_error"].value, Axis(f"Stated chance of {of}", "percent", _SHARE)
    counts, edges = np.histogram(chances, 20, (0, 1), weights=held_out.weights)
    curves = [
        Curve(predicted, observed, "groups of rows, with 95% intervals", "marks", low, high),
        Curve([0, 1], [0, 1], "perfect", "guide"),
    ]
    return [
        "A probability can be taken at face value if things given a 70% chance happen 70% of the time. "
        f"Here the stated and actual chances differ by {100 * gap:.1f} percentage points on average.",
        Plot("Stated against actual chance", along, Axis("How often it happened", "percent", _SHARE), curves),
        Plot(
            "How sure the model is",
            along,
            Axis("Share of rows", "percent"),
            [Curve(edges, counts / counts.sum(), style="columns")],
        ),
    ]


def _residuals(target: Target, held_out: HeldOut) -> list[Block]:
    predicted, actual, weights = held_out.expected[:, 0], held_out.labels, held_out.weights
    residuals, dots = actual - predicted, spread_rows(len(actual), _MOST_DOTS)
    half, most = np.quantile(np.abs(residuals), [0.5, 0.9], weights=weights, method="inverted_cdf").tolist()
    bias, ends = float(np.average(residuals, weights=weights)), [predicted[dots].min(), predicted[dots].max()]
    low, high = np.quantile(residuals, [0.005, 0.995])
    counts, edges = np.histogram(residuals.clip(low, high), 30, weights=weights)
    along, off = Axis(f"Predicted {target.name}"), Axis("Actual less predicted")
    sample = f" A sample of {len(dots):,} rows." * (len(dots) < len(actual))
    return [
        f"Half of the predictions are within {figure(half)} of the truth, and nine in ten within {figure(most)}. "
        f"On balance they are {figure(abs(bias))} too {'low' if bias > 0 else 'high'}.",
        Plot(
            "Actual against predicted",
            along,
            Axis(f"Actual {target.name}"),
            [Curve(predicted[dots], actual[dots], style="dots"), Curve(ends, ends, style="guide")],
            caption=f"Perfect predictions would lie on the line.{sample}",
        ),
        Plot(
            "Error against predicted",
            along,
            off,
            [Curve(predicted[dots], residuals[dots], style="dots"), Curve(ends, [0, 0], style="guide")],
            caption="A bend is a pattern that the model missed. A fan means that errors grow with the prediction.",
        ),
        Plot(
            "Spread of the errors",
            off,
            Axis("Share of rows", "percent"),
            [Curve(edges, counts / counts.sum(), style="columns")],
            caption="The outermost bars take in everything beyond them.",
        ),
    ]


def segments_section(segments: Sequence[Segment], target: Target) -> Section:
    title = "Where it is worst"
    if not segments:
        return Section(title, ["No value or range of any one column has clearly more error than the rest."])
    measure, write = ("Error rate", percent) if target.classes else ("Mean error", figure)
    rows = [
        [s.column, s.band, percent(s.share), write(s.error), write(s.error_elsewhere), write(s.baseline_error)]
        for s in segments
    ]
    header = ["Column", "Value", "Share of rows", f"{measure} here", "In other rows", "Guessing, here"]
    caption = "Each column's worst value or range, where chance does not explain it. The groups may overlap."
    return Section(title, ["Take more care with predictions for these rows.", Listing(header, rows, caption=caption)])


def doubted_section(held_out: HeldOut, target: Target) -> Section:
    title = "Rows most likely mislabelled"
    if not len(doubted := most_doubted(held_out)):
        return Section(title, ["No label is far from what the model expected."])
    expected, labels, classes = held_out.expected[doubted], held_out.labels[doubted], target.classes
    if classes:
        header = ["Row", "Label", "Its chance", "Expected"]
        cells = [
            [str(classes[label]), percent(max(own[label], 1e-9)), str(classes[own.argmax()])]
            for own, label in zip(expected, labels, strict=True)
        ]
    else:
        header = ["Row", f"Recorded {target.name}", "Expected", "Off by"]
        triples = np.column_stack([labels, expected[:, 0], errors(expected, labels)])
        cells = [[brief(number, target.column) for number in own] for own in triples]
    rows = [[str(row + 1), *own] for row, own in zip(held_out.rows[doubted], cells, strict=True)]
    lead = "The model is surest that these labels are wrong. Check them at the source: some will only be unusual."
    return Section(title, [lead, Listing(header, rows, caption="Row 1 is the first row of data, after the header.")])
