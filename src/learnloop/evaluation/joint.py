"""Judging several targets together."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.estimate import Estimate, aligned
from learnloop.evaluation.bootstrap import Bootstrap, Sums, estimate
from learnloop.evaluation.evaluate import Evaluation, Judge, estimates, reach
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import SCORES, Score, answer, class_thresholds, is_clear
from learnloop.evaluation.scorecard import headline_scores, written
from learnloop.evaluation.scores import given_to_truth, number_scores, number_sums, surprise
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.wording import listing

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

_APART = 1 << 60  # Beyond the name of any unit.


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
    write = partial(written, name)
    return [write(score.value), score.span(write), write(guessing.value)]


def judge_together(held_outs: Sequence[HeldOut], targets: dict[str, Evaluation]) -> JointEvaluation:
    """`held_outs` has the rows behind each target's evaluation. They may differ, where some labels are blank."""
    judge = JointJudge(held_outs, list(targets.values()))
    judge.add(held_outs)
    return judge.evaluation(targets)


def decisive_scores(metric: str, offered: Collection[str]) -> list[str]:
    """Return the joint scores to go by, where each target optimises `metric`. Classes and numbers have one each."""
    own, usual = JOINT_METRICS.get(metric), [name for name in ("log_loss", "r2") if name in offered]
    return [own] if own and own in offered else usual[: 1 if own else None]


class JointJudge:
    """As `Judge`, given the rows of each target in turn."""

    def __init__(self, samples: Sequence[HeldOut], targets: Sequence[Evaluation | Judge]) -> None:
        # Rows that any target's split keeps together are not independent, so the coarsest units are the ones resampled.
        self._coarsest = int(np.argmin([len(np.unique(each.units)) / len(each) for each in samples]))
        self._targets, self._bootstrap, self._rows = targets, Bootstrap(*self._pooled(samples)[1:]), 0
        guesses = [
            class_thresholds(target.metric, each.baseline, each.weights, target.terms.positive)
            for each, target in zip(samples, targets, strict=True)
        ]
        self._ours = _JointTally(samples, targets, [target.terms.thresholds for target in targets])
        self._guessing = _JointTally(samples, targets, guesses)

    def add(self, batches: Sequence[HeldOut]) -> None:
        rows, units, weights = self._pooled(batches)
        bootstrap = self._bootstrap.over(units, weights)
        self._ours.add(batches, rows, bootstrap)
        self._guessing.add([replace(each, expected=each.baseline) for each in batches], rows, bootstrap)
        self._rows += len(rows)

    @property
    def stretch(self) -> float:
        return self._bootstrap.stretch

    def resampled(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """Return each score in each resample: the model's, then that of guessing."""
        with np.errstate(divide="ignore", invalid="ignore"):  # A resample may have no row of some target.
            return self._ours.scores(), self._guessing.scores()

    def evaluation(self, targets: dict[str, Evaluation]) -> JointEvaluation:
        reaches = [reach(each.terms.split, each.cross_validated) for each in self._targets]
        upwards = self._bootstrap.stretch * np.max(reaches, axis=0)
        ours, guessing = self.resampled()
        decisive = decisive_scores(self._targets[0].metric, ours)
        gains = [estimate(JOINT_SCORES[name].gain(ours[name], guessing[name]), upwards) for name in decisive]
        beats = all(map(is_clear, gains)) and self._bootstrap.units > 1
        findings = merged({name: each.findings for name, each in targets.items()})
        shown = [name for name in ours if name in decisive or math.isfinite(ours[name][0])]
        scores, baseline = (estimates({n: side[n] for n in shown}, upwards, JOINT_SCORES) for side in (ours, guessing))
        return JointEvaluation(decisive[0], scores, baseline, beats, self._rows, targets, findings)

    def _pooled(self, batches: Sequence[HeldOut]) -> tuple[Ints, Ints, Floats]:
        """Return the rows that have any label, with their units and weights."""
        rows = np.unique(np.concatenate([each.rows for each in batches]))
        units, weights = _APART + rows, np.ones(len(rows))
        for each in batches:
            weights[rows.searchsorted(each.rows)] = each.weights
        units[rows.searchsorted(batches[self._coarsest].rows)] = batches[self._coarsest].units
        return rows, units, weights


class _JointTally:
    """Classes and numbers are scored apart. Hamming loss and micro F1 pool all cells, and the rest average targets."""

    def __init__(
        self, samples: Sequence[HeldOut], targets: Sequence[Evaluation | Judge], thresholds: Sequence[Any]
    ) -> None:
        self._targets, self._thresholds = targets, thresholds
        self._centres = [each.labels[0] for each in samples]
        self._each, self._pooled = [Sums() for _ in targets], Sums()

    def add(self, batches: Sequence[HeldOut], rows: Ints, bootstrap: Bootstrap) -> None:
        wrong, judged = np.zeros((2, len(rows)))
        for index, (batch, target, sums) in enumerate(zip(batches, self._targets, self._each, strict=True)):
            places, labels = rows.searchsorted(batch.rows), batch.labels

            def total(values: Array | float, places: Ints = places) -> Floats:
                everywhere = np.zeros(len(rows))
                everywhere[places] = values
                return bootstrap.total(everywhere)

            if not target.classes:
                sums.add(number_sums(batch.expected, labels, self._centres[index], total))
                continue
            answers = answer(batch.expected, self._thresholds[index])
            wrong[places] += answers != labels
            judged[places] += 1
            said, true = answers == target.terms.positive, labels == target.terms.positive
            sums.add({"weight": total(1.0), "surprise": total(surprise(given_to_truth(batch.expected, labels)))})
            sums.add({"hits": 2 * total(said & true), "claims": total(said) + total(true)})
        whole = judged == sum(bool(target.classes) for target in self._targets)
        by_row = {"wrong": wrong, "judged": judged, "exact": 1.0 * (whole & (wrong == 0)), "whole": 1.0 * whole}
        self._pooled.add({name: bootstrap.total(values) for name, values in by_row.items()})

    def scores(self) -> dict[str, Floats]:
        pairs, pooled = list(zip(self._targets, self._each, strict=True)), self._pooled
        numbers = [number_scores(sums) for target, sums in pairs if not target.classes]
        scores = {name: np.mean([own[name] for own in numbers], axis=0) for name in (numbers[0] if numbers else ())}
        if classes := [sums for target, sums in pairs if target.classes]:
            scores["log_loss"] = np.mean([own["surprise"] / own["weight"] for own in classes], axis=0)
            scores["hamming_loss"] = pooled["wrong"] / pooled["judged"]
            scores["exact_match"] = pooled["exact"] / pooled["whole"]
        if classes and all(target.terms.positive is not None for target in self._targets if target.classes):
            hits, claims = (np.array([own[name] for own in classes]) for name in ("hits", "claims"))
            scores["micro_f1"] = hits.sum(axis=0) / claims.sum(axis=0)
            scores["macro_f1"] = np.nan_to_num(hits / claims).mean(axis=0)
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
