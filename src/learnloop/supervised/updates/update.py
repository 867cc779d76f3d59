"""Learning a challenger, and keeping whichever model the latest rows favour."""

from dataclasses import replace

from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.summaries import replaced
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.evaluation.comparison import Comparison, compare, compare_together
from learnloop.evaluation.joint import JOINT_SCORES
from learnloop.evaluation.metrics import SCORES
from learnloop.findings import Finding
from learnloop.supervised.drift import reference_of
from learnloop.supervised.model import Model
from learnloop.supervised.multi_model import MultiModel
from learnloop.supervised.updates import rows
from learnloop.supervised.updates.incumbent import Incumbent, parts_of
from learnloop.supervised.updates.record import Intake, Update
from learnloop.wording import listing

FEWEST_ROWS = 60
_TESTED_SHARE, _MOST_TESTED = 1 / 3, 20_000
_SHORT_HISTORY = 0.8
_FEWEST_LATEST = 300
_PASSED_ON = ("leak", "out_of_time", "over_time", "interrupted")  # Of the challenger's findings.


def update(
    model: Model | MultiModel,
    labelled: Data,
    history: Data,
    *,
    forget: bool,
    seconds: float | None,
    reading: ReadOptions = GUESS,
    served: tuple[Data, Data] = (None, None),
) -> Model | MultiModel:
    """`served` has a journal's rows: those that the model has learned, and those that are new."""
    current = Incumbent(model)
    if (history is None) != forget:
        raise LearnloopError(
            "`forget` is for leaving the history out. Give one or the other."
            if forget
            else f"The model's file holds none of the {current.rows:,} rows that it learned from. Give them again as "
            "history (--history FILE), or set forget (--forget) to learn from the new rows alone."
        )
    (old, blank), (given, _) = rows.read(current, history, reading), rows.read(current, labelled, reading)
    earlier, new = rows.divided(current, given, old, *(rows.read(current, own)[0] for own in served))
    findings = list(new.findings)
    if not forget and len(earlier) < _SHORT_HISTORY * current.rows:
        message = f"The history has {len(earlier):,} labelled rows, and the model learned from {current.rows:,}."
        findings.append(Finding("short_history", (), f"{message} The challenger does without the rest."))
    if len(new) < FEWEST_ROWS:
        findings.append(Finding("few_rows", (), f"A test takes {FEWEST_ROWS} new rows. Try again when more have come."))
        return replace(model, last_update=Update(False, len(new), len(earlier), None, tuple(findings)))

    new = _weighted(current, rows.in_time_order(current, new), earlier, findings)
    tested = rows.latest(current, new, min(round(_TESTED_SHARE * len(new)), _MOST_TESTED))
    settings, blank = current.settings(new, seconds), rows.still_blank(current, blank, new)
    if dropped := [rule for rule in current.lead.settings.get("rules", ()) if rule not in settings["rules"]]:
        message = f"Left out the rules that read columns which are not inputs: {listing(dropped)}."
        findings.append(Finding("dropped_rules", (), f"{message} To use them, learn again from all the rows."))
    challenger = current.learn([blank, earlier, new.take(~tested)], settings)
    if isinstance(challenger, MultiModel):
        comparison = compare_together(current.parts, challenger.models, new.take(tested))
        if unjudged := [name for name in current.targets if not new.values[name].filter(tested).count()]:
            message = f"None of the latest rows has a label for {listing(unjudged)}, so the test says nothing of that."
            findings.append(Finding("untested", tuple(unjudged), f"{message} Label some, and use `evaluate`."))
    else:
        comparison = compare(current.lead, challenger, new.take(tested))
    findings += _advice(model, challenger, comparison, forget)
    done = Update(comparison.won, len(new), len(earlier), comparison, tuple(findings))
    if not comparison.won:
        return replace(model, last_update=done)

    # The latest rows are the ones most worth learning, so the fits that won are repeated with them.
    winner = current.learn([blank, earlier, new], settings | {"models": challenger.recipe})
    intake = replace(rows.intake_of(given, len(given)), journal_time=model.intake.journal_time)
    last = new.take(slice(-max(int(tested.sum()), _FEWEST_LATEST), None))
    parts = [
        _succeeding(own, before, intake, last) for own, before in zip(parts_of(winner), current.parts, strict=True)
    ]
    if isinstance(winner, MultiModel):
        return replace(winner, models=tuple(parts), intake=intake, last_update=done)
    return replace(parts[0], last_update=done)


def _succeeding(winner: Model, before: Model, intake: Intake, last: Table) -> Model:
    """Pass on the settings, and note the latest rows if the winner would otherwise take their like for drift."""
    latest = reference_of(winner, last) if winner.drift(last).alarm else None
    return replace(winner, settings=before.settings, intake=replace(intake, latest=latest))


def _weighted(model: Incumbent, new: Table, earlier: Table, findings: list[Finding]) -> Table:
    """Give a typical weight to new rows that have none, as a server's seldom do."""
    if (column := model.terms.weights) is None:
        if model.lead.held_out.weights.std() > 1e-9:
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


def _advice(
    model: Model | MultiModel, challenger: Model | MultiModel, comparison: Comparison, forget: bool
) -> list[Finding]:
    findings = [found for found in challenger.findings if found.kind in _PASSED_ON]
    promised = model.evaluation.scores[comparison.metric]
    kept = comparison.challenger if comparison.won else comparison.current
    higher = (SCORES | JOINT_SCORES)[comparison.metric].higher_is_better
    if (kept.high < promised.low) if higher else (kept.low > promised.high):
        cure = "Check that the labels belong to their rows"
        cure += "." if forget else ". If the world has changed, give only the recent history, or forget it (--forget)."
        message = f"The {comparison.metric} on the latest rows is clearly worse than the promised {promised}. {cure}"
        findings.append(Finding("score_fell", (), message))
    return findings
