"""Learning a challenger, and keeping whichever model the latest rows favour."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.splits import ByTime
from learnloop.data.stacking import stacked
from learnloop.data.summaries import replaced
from learnloop.data.table import Table
from learnloop.errors import LearnloopError, listing
from learnloop.evaluation.comparison import Comparison, compare
from learnloop.evaluation.drift import reference_of
from learnloop.evaluation.metrics import SCORES
from learnloop.findings import Finding
from learnloop.models import RuleLabels
from learnloop.models.family import Recipe
from learnloop.supervised.model import Model
from learnloop.supervised.recipe import Training
from learnloop.supervised.unlabelled.rules import reading_only
from learnloop.supervised.updates import rows
from learnloop.supervised.updates.record import Update

FEWEST_ROWS = 60
_TESTED_SHARE, _MOST_TESTED = 1 / 3, 20_000
_SHORT_HISTORY = 0.8
_FEWEST_LATEST = 300


def update(
    model: Model,
    labelled: Data,
    history: Data,
    forget: bool,
    seconds: float | None,
    served: tuple[Sequence[Data], Sequence[Data]] = ((), ()),
    reading: ReadOptions = GUESS,
) -> Model:
    """`served` has a journal's rows: those that the model has learned, and those that are new."""
    if (history is None) != forget:
        raise LearnloopError(
            "`forget` is for leaving the history out. Give one or the other."
            if forget
            else f"The model's file holds none of the {model.rows:,} rows that it learned from. Give them again as "
            "history (--history FILE), or set forget (--forget) to learn from the new rows alone."
        )
    if history is not None:  # It is needed twice, and may be a pipe.
        history = as_table(history, like=rows.own_columns(model)[: len(model.columns) + 1], options=reading)
    given, old = (rows.gathered(model, [data], reading) for data in (labelled, history))
    earlier, new = rows.divided(model, given, old, *(rows.gathered(model, own) for own in served))
    findings = list(new.findings)
    if not forget and len(earlier) < _SHORT_HISTORY * model.rows:
        message = f"The history has {len(earlier):,} labelled rows, and the model learned from {model.rows:,}."
        findings.append(Finding("short_history", (), f"{message} The challenger does without the rest."))

    if len(new) < FEWEST_ROWS:
        findings.append(Finding("few_rows", (), f"A test takes {FEWEST_ROWS} new rows. Try again when more have come."))
        return replace(model, last_update=Update(False, len(new), len(earlier), None, tuple(findings)))
    new = _weighted(model, rows.in_time_order(model, new), earlier, findings)
    tested = rows.latest(model, new, min(round(_TESTED_SHARE * len(new)), _MOST_TESTED))
    settings = _settings(model, new, seconds)
    if dropped := [rule for rule in model.settings.get("rules", ()) if rule not in settings["rules"]]:
        message = f"Left out the rules that read columns which are not inputs: {listing(dropped)}."
        findings.append(Finding("dropped_rules", (), f"{message} To use them, learn again from all the rows."))
    blank = [] if history is None else [rows.unlabelled(model, history, new, reading)]
    challenger = _learn(model, [*blank, earlier, new.take(~tested)], settings)
    comparison = compare(model, challenger, new.take(tested))
    findings += _advice(model, challenger, comparison, forget)
    done = Update(comparison.won, len(new), len(earlier), comparison, tuple(findings))
    if not comparison.won:
        return replace(model, last_update=done)
    # The latest rows are the ones most worth learning, so the fits that won are repeated with them.
    winner = _learn(model, [*blank, earlier, new], settings | {"models": challenger.recipe})
    last = new.take(slice(-max(int(tested.sum()), _FEWEST_LATEST), None))
    latest = reference_of(winner, last) if winner.drift(last).alarm else None
    intake = replace(rows.intake_of(given, len(given)), journal_time=model.intake.journal_time, latest=latest)
    return replace(winner, settings=model.settings, last_update=done, intake=intake)


def _weighted(model: Model, new: Table, earlier: Table, findings: list[Finding]) -> Table:
    """Give a typical weight to new rows that have none, as a server's seldom do."""
    if (column := model.evaluation.terms.weights) is None:
        if model.held_out.weights.std() > 1e-9:
            message = "The model's weights were not a column, so for the challenger every row counts the same."
            findings.append(Finding("weights", (), message))
        return new
    if not (blank := (weights := new.values[column.name]).null_count()):
        return new
    typical = earlier.values[column.name].median() or weights.median() or 1.0
    findings.append(
        Finding("weights", (column.name,), f"{blank:,} new rows lack {column.name!r}, and got {typical!s}.")
    )
    return replaced(new, column, weights.cast(float).fill_null(typical))


def _settings(model: Model, new: Table, seconds: float | None) -> dict[str, Any]:
    """Return the keywords of `learn` that made the model."""
    terms, settings = model.evaluation.terms, dict(model.settings)
    allowed = settings.pop("seconds", math.inf)
    if seconds is None and math.isinf(allowed):  # It came from a recipe, which has no clock.
        settings["models"] = model.recipe
    else:
        settings |= {"models": settings.get("models") or None, "seconds": allowed if seconds is None else seconds}
    inputs = {column.name for column in model.columns}
    rules = reading_only(settings.get("rules", ()), model.target, inputs)
    if not rules and settings["models"]:
        settings["models"] = _without_rules(settings["models"], model.recipe)
    untimed = isinstance(model.split, ByTime) and not rows.has_times(model, new)
    return settings | {
        "task": model.target.task,
        "metric": model.evaluation.metric,
        "split": ByTime() if untimed else model.split,
        "weights": terms.weights and terms.weights.name,
        "baseline": terms.baseline and terms.baseline.name,
        "keep": [name for name in settings.get("keep", ()) if name in inputs],
        # Callers send only the present inputs, so the challenger may not ask for more.
        "ignore": [column.name for column in [terms.split_column] if column and column.name not in inputs],
        "rules": rules,
        "steps": model.steps,
        "seed": model.recipe.seed,
    }


def _without_rules(models: Training | Sequence[Recipe], recipe: Training) -> Training | list[Recipe] | None:
    """Put each family that learned from the rules' labels in the place of its `RuleLabels`."""
    if not isinstance(models, Training):
        chosen = [each.recipe for run in recipe.runs if isinstance(each := run.candidate.model, RuleLabels)]
        own = (each.recipe or next(iter(chosen), None) if isinstance(each, RuleLabels) else each for each in models)
        return [each for each in own if each is not None] or None
    runs = [
        replace(run, candidate=replace(run.candidate, model=each.recipe), steps=())
        if isinstance(each := run.candidate.model, RuleLabels) and each.recipe
        else run
        for run in models.runs
    ]
    return replace(models, runs=tuple(runs))


def _learn(model: Model, parts: Sequence[Table], settings: dict[str, Any]) -> Model:
    from learnloop.supervised.learn import learn

    table = replace(stacked(parts, rows.own_columns(model)), findings=())
    return learn(table, model.target.name, pretrained=model.featurizer.backbones, **settings)


def _advice(model: Model, challenger: Model, comparison: Comparison, forget: bool) -> list[Finding]:
    findings = [
        found for found in challenger.findings if found.kind in ("leak", "out_of_time", "over_time", "interrupted")
    ]
    promised = model.evaluation.scores[comparison.metric]
    kept = comparison.challenger if comparison.won else comparison.current
    higher = SCORES[comparison.metric].higher_is_better
    if (kept.high < promised.low) if higher else (kept.low > promised.high):
        cure = "Check that the labels belong to their rows"
        cure += "." if forget else ". If the world has changed, give only the recent history, or forget it (--forget)."
        message = f"The {comparison.metric} on the latest rows is clearly worse than the promised {promised}. {cure}"
        findings.append(Finding("score_fell", (), message))
    return findings
