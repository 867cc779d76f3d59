"""Judging several targets together."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import listing
from learnloop.estimate import Estimate, aligned
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.evaluate import Evaluation, estimates, reach
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import SCORES, Score, answer, class_thresholds
from learnloop.evaluation.scorecard import headline_scores, written
from learnloop.evaluation.scores import given_to_truth, number_scores, surprise
from learnloop.findings import Finding
from learnloop.frozen import frozen

JOINT_SCORES = {
    "log_loss": SCORES["log_loss"],
    "hamming_loss": Score("classification", False),
    "exact_match": Score("classification", True),
    "micro_f1": Score("classification", True),
    "macro_f1": Score("classification", True),
    "r2": SCORES["r2"],
    "rmse": SCORES["rmse"],
    "mae": SCORES["mae"],
}
# The joint score that follows from optimising each target's own.
JOINT_METRICS = {"error_rate": "hamming_loss", "accuracy": "hamming_loss", "f1": "macro_f1", "mae": "mae"}
MOST_LISTED = 30


@frozen
class JointEvaluation:
    """Scores over all the targets with 95% intervals, beside those of guessing. `targets` has each one's own."""

    metric: str
    scores: dict[str, Estimate]
    baseline: dict[str, Estimate]
    beats_baseline: bool
    rows: int
    targets: dict[str, Evaluation]
    findings: tuple[Finding, ...] = ()

    @property
    def verdict(self) -> str:
        held_out = " held out" * any(each.cross_validated for each in self.targets.values())
        beaten = sum(each.beats_baseline for each in self.targets.values())
        return (
            f"{'Better' if self.beats_baseline else 'No better'} than guessing overall, on {self.rows:,} rows"
            f"{held_out}. Taken alone, {beaten} of the {len(self.targets)} targets beat it."
        )

    def score_rows(self) -> list[list[str]]:
        """Return the joint scores as a table of text, with its header."""
        rows = [[name, *_beside(name, score, self.baseline[name])] for name, score in self.scores.items()]
        return [["", "model", "95% interval", "guessing"], *rows]

    def target_rows(self) -> list[list[str]]:
        """Return each target's most telling score as a table of text, with its header."""
        rows = [["target", "score", "model", "95% interval", "guessing", "beats it"]]
        for target, each in self.targets.items():
            known = headline_scores(each)
            name = next((name for name in ("auc", "accuracy", "r2") if name in known), each.metric)
            verdict = "yes" if each.beats_baseline else "no"
            rows.append([target, name, *_beside(name, each.scores[name], each.baseline[name]), verdict])
        return rows

    def __str__(self) -> str:
        lines = [self.verdict, *aligned(self.score_rows()), "", *aligned(self.target_rows()[: MOST_LISTED + 1])]
        if (more := len(self.targets) - MOST_LISTED) > 0:
            lines.append(f"  and {more:,} more, which the report lists")
        return "\n".join([*lines, *(f"- {finding}" for finding in self.findings)])


def _beside(name: str, score: Estimate, guessing: Estimate) -> list[str]:
    value, low, high, theirs = (written(name, each) for each in (score.value, score.low, score.high, guessing.value))
    return [value, f"{low} to {high}", theirs]


def judge_together(held_outs: Sequence[HeldOut], targets: dict[str, Evaluation]) -> JointEvaluation:
    """`held_outs` has the rows behind each target's evaluation. They may differ, where some labels are blank."""
    pairs = list(zip(held_outs, targets.values(), strict=True))
    rows = np.unique(np.concatenate([each.rows for each in held_outs]))
    units, weights = -1 - rows, np.ones(len(rows))
    for each in held_outs:
        weights[rows.searchsorted(each.rows)] = each.weights
    # Rows that any target's split keeps together are not independent, so the coarsest units are the ones resampled.
    coarsest = min(held_outs, key=lambda each: len(np.unique(each.units)) / len(each.units))
    units[rows.searchsorted(coarsest.rows)] = coarsest.units
    bootstrap = Bootstrap(units, weights)
    reaches = [reach(each.terms.split, each.cross_validated) for each in targets.values()]
    upwards = bootstrap.stretch * np.max(reaches, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):  # A resample may have no row of some target.
        ours, guessing = (_scores(given, rows, bootstrap) for given in (pairs, [_guessing(*pair) for pair in pairs]))
    own = pairs[0][1].metric
    decisive = [JOINT_METRICS[own]] if own in JOINT_METRICS else [name for name in ("log_loss", "r2") if name in ours]
    decisive = [name if name in ours else "log_loss" for name in decisive]
    gains = [(ours[name] - guessing[name]) * (1 if JOINT_SCORES[name].higher_is_better else -1) for name in decisive]
    beats = all(estimate(gain, upwards).low > 1e-9 for gain in gains) and len(np.unique(units)) > 1
    findings = merged({name: each.findings for name, each in targets.items()})
    shown = [name for name in ours if name in decisive or math.isfinite(ours[name][0])]
    scores, baseline = (estimates({n: side[n] for n in shown}, upwards, JOINT_SCORES) for side in (ours, guessing))
    return JointEvaluation(decisive[0], scores, baseline, beats, len(rows), targets, findings)


def _guessing(held_out: HeldOut, evaluation: Evaluation) -> tuple[HeldOut, Evaluation]:
    best = class_thresholds(evaluation.metric, held_out.baseline, held_out.weights, evaluation.terms.positive)
    terms = replace(evaluation.terms, thresholds=None if best is None else tuple(best))
    return replace(held_out, expected=held_out.baseline), replace(evaluation, terms=terms)


def _scores(pairs: Sequence[tuple[HeldOut, Evaluation]], rows: Ints, bootstrap: Bootstrap) -> dict[str, Floats]:
    """Classes and numbers are scored apart. Hamming loss and micro F1 pool all cells, and the rest average targets."""
    means: dict[str, list[Floats]] = {}
    wrong, judged, hits, claims = np.zeros((4, len(rows)))
    yes_or_no = []
    for held_out, evaluation in pairs:
        places, labels = rows.searchsorted(held_out.rows), held_out.labels

        def total(values: Floats | float, places: Ints = places) -> Floats:
            everywhere = np.zeros(len(rows))
            everywhere[places] = values
            return bootstrap.total(everywhere)

        if not evaluation.classes:
            own = number_scores(held_out.expected, labels, lambda values: total(values) / total(1.0))
        else:
            own = {"log_loss": total(surprise(given_to_truth(held_out.expected, labels))) / total(1.0)}
            answers, positive = answer(held_out.expected, evaluation.terms.thresholds), evaluation.terms.positive
            wrong[places] += answers != labels
            judged[places] += 1
            yes_or_no.append(positive is not None)
            hit, claim = 2.0 * ((answers == positive) & (labels == positive)), 1.0 * (answers == positive)
            claim += labels == positive
            hits[places] += hit
            claims[places] += claim
            own["macro_f1"] = np.nan_to_num(total(hit) / total(claim))
        for name, values in own.items():
            means.setdefault(name, []).append(values)
    scores = {name: np.mean(values, axis=0) for name, values in means.items()}
    if yes_or_no:
        whole = judged == len(yes_or_no)
        scores["hamming_loss"] = bootstrap.total(wrong) / bootstrap.total(judged)
        scores["exact_match"] = bootstrap.total(1.0 * (whole & (wrong == 0))) / bootstrap.total(1.0 * whole)
        scores["micro_f1"] = bootstrap.total(hits) / bootstrap.total(claims)
        if not all(yes_or_no):
            del scores["micro_f1"], scores["macro_f1"]
    return scores


def merged(by_target: dict[str, tuple[Finding, ...]]) -> tuple[Finding, ...]:
    """Give each finding once. One that holds for only some of the targets says which."""
    owners: dict[Finding, list[str]] = {}
    for target, findings in by_target.items():
        for finding in findings:
            owners.setdefault(finding, []).append(target)
    return tuple(
        finding
        if len(names) == len(by_target) or all(repr(name) in finding.message for name in names)
        else replace(finding, message=f"For {listing(names)}: {finding.message}")
        for finding, names in owners.items()
    )
