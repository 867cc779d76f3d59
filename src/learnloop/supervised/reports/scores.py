"""The scores of a report, named and explained for a reader who has not met them."""

import math
from functools import partial

from learnloop.estimate import percent
from learnloop.evaluation.evaluate import Evaluation
from learnloop.evaluation.scorecard import of_its_class, written
from learnloop.report.sections import Block, Listing, Section

_GLOSSARY = {
    "accuracy": ("Accuracy", "The share of rows answered rightly."),
    "error_rate": ("Error rate", "The share of rows answered wrongly."),
    "balanced_accuracy": ("Balanced accuracy", "Accuracy if every class were equally common."),
    "precision": ("Precision", "Of the rows flagged as the class, the share that are."),
    "recall": ("Recall", "Of the rows of the class, the share that are found."),
    "f1": ("F1", "Precision and recall in one number. 1 is perfect."),
    "specificity": ("Specificity", "Of the rows not of the class, the share left alone."),
    "false_positive_rate": ("False alarm rate", "Of the rows not of the class, the share flagged."),
    "auc": ("AUC", "How well rows are put in order. 0.5 is chance, and 1 perfect."),
    "average_precision": ("Average precision", "Precision over every level of recall. 1 is perfect."),
    "log_loss": ("Log loss", "How surprising the outcomes were to the model. Lower is better."),
    "brier": ("Brier score", "The squared error of the probabilities. Lower is better."),
    "calibration_error": ("Calibration error", "The mean gap between stated and actual chances."),
    "mae": ("Mean error (MAE)", "How far off a prediction is, on average."),
    "rmse": ("RMSE", "Like the mean error, but large misses count for more."),
    "r2": ("R²", "The share of the variation that is explained. 1 is perfect."),
}
_DECIMALS = ("f1", "auc", "average_precision", "log_loss", "brier", "r2", "mae", "rmse")


def displayed(name: str, value: float) -> str:
    if not math.isfinite(value):
        return "–"
    return written(name, value) if name in _DECIMALS else percent(value)


def score_title(evaluation: Evaluation, name: str) -> str:
    return _GLOSSARY[name][0] + of_its_class(evaluation, name)


def scores_section(evaluation: Evaluation) -> Section:
    rule, metric = evaluation.terms.baseline, evaluation.metric
    others = ({f"Baseline {rule.name!r}": evaluation.baseline} if rule else {}) | {"Guessing": evaluation.guessing}
    rows = [
        [
            score_title(evaluation, name),
            displayed(name, score.value),
            score.span(partial(displayed, name)) if math.isfinite(score.low) else "–",
            *(displayed(name, other[name].value) for other in others.values()),
            meaning,
        ]
        for name, (_, meaning) in _GLOSSARY.items()
        if (score := evaluation.scores.get(name))
    ]
    caption = "Guessing gives every row the same answer, the best one possible without looking at its columns."
    if len(evaluation.classes) > 2:
        caption += " Scores that speak of one class are averaged over the classes."
        caption += " For F1, it answers at random by the class shares." * (metric == "f1")
    blocks: list[Block] = [Listing(["Score", "Model", "95% interval", *others, "What it means"], rows, caption=caption)]
    if gain := evaluation.gain:
        value, low, high = (displayed(metric, bound) for bound in (gain.value, gain.low, gain.high))
        lead = (
            f"The verdict rests on one score, chosen before learning: {score_title(evaluation, metric)}. On it, the "
            f"model's lead over {'the baseline' if rule else 'guessing'} is {value} (95% interval {low} to {high})."
        )
        blocks.insert(0, lead)
    return Section("Scores", blocks)
