"""The sections that say what was fitted, whether it under- or overfits, and whether more rows would help."""

import math
from collections import Counter
from typing import TYPE_CHECKING

from learnloop.estimate import figure
from learnloop.evaluation.curves import LearningCurve
from learnloop.report.sections import Axis, Curve, Listing, Note, Plot, Section
from learnloop.supervised.outputs import NumberOutput
from learnloop.supervised.reports.views import trial_blocks

if TYPE_CHECKING:
    from learnloop.supervised.model import Model

_WIDE_GAP = 0.25  # Of the held-out loss.
_SLIGHT_GAIN = 0.05  # Of the loss of guessing.
_WORTHWHILE_GAIN = 0.01  # Of the held-out loss.


def members_section(model: "Model") -> Section:
    title, name = "Models tried", _loss_name(model)
    if not model.members:
        return Section(title, ["No model was fitted in the time allowed, so the predictions are guesses."])
    seen: Counter[str] = Counter()
    total, rows = sum(member.weight for member in model.members) or 1, []
    for member in sorted(model.members, key=lambda member: member.loss):
        seen[family := member.candidate.name] += 1
        losses = (figure(_loss(model, loss)) for loss in (member.training_loss, member.loss))
        rows.append([family + f" ({seen[family]})" * (seen[family] > 1), *losses, f"{member.weight / total:.0%}"])
    header = ["Model", f"Training {name}", f"Held-out {name}", "Share of the blend"]
    caption = (
        "Lower is better. Training loss is on a sample of the rows that a model learned from, and held-out loss on "
        f"rows that it never saw. Guessing has {figure(_guessing(model))}."
    )
    return Section(title, [_fit_note(model), *(trial_blocks(model.views) or [Listing(header, rows, caption=caption)])])


def _fit_note(model: "Model") -> Note:
    main = max(model.members, key=lambda member: (member.weight, -member.loss))
    training, held_out, guessing = _loss(model, main.training_loss), _loss(model, main.loss), _guessing(model)
    facts = (
        f"The main model, {main.candidate.name}, has {_loss_name(model)} {figure(training)} on rows that it learned "
        f"from and {figure(held_out)} on others."
    )
    if training < (1 - _WIDE_GAP) * held_out:
        advice = "It has learned things that hold only for its own rows. The scores above already allow for that."
        return Note(f"{facts} {advice}", "plain" if model.evaluation.beats_baseline else "warning", "Some overfitting.")
    if held_out > (1 - _SLIGHT_GAIN) * guessing:
        advice = "Neither is much better than guessing. The columns may say too little: look for more telling ones."
        return Note(f"{facts} {advice}", "warning", "Underfitting.")
    return Note(f"{facts} What it learned carries over.", "good", "Little overfitting.")


def learning_curve_section(model: "Model") -> Section:
    title = "Would more rows help?"
    if (curve := model.learning_curve) is None:
        text = "No learning curve was measured. That takes a fitted model of one target, and enough rows for its width."
        return Section(title, [text])
    training, held_out = ([_loss(model, loss) for loss in losses] for losses in (curve.training, curve.held_out))
    curves = [
        Curve(curve.rows, held_out, "held-out rows", "marked line"),
        Curve(curve.rows, training, "training rows", "marked line"),
    ]
    name, final = _loss_name(model), model.evaluation.scores[_loss_score(model)]
    curves.append(Curve([model.rows], [final.value], "the final model, held out", "marks", [final.low], [final.high]))
    caption = (
        f"The lines are for {curve.model}, fitted for this chart alone. While they are far apart, it overfits and "
        "more rows help. Once they meet, only better columns or a richer model will."
    )
    plot = Plot(
        "Learning curve", Axis("Rows learned from", "log"), Axis(f"{name}, lower is better"), curves, None, caption
    )
    return Section(title, [_more_rows(model, curve), plot])


def _more_rows(model: "Model", curve: LearningCurve) -> Note:
    before, after = curve.held_out[-2:]
    gain = 1 - _loss(model, after) / (_loss(model, before) or 1)
    fact = (
        f"Going from {curve.rows[-2]:,} to {curve.rows[-1]:,} rows {'cut' if gain > 0 else 'raised'} the held-out "
        f"{_loss_name(model)} of {curve.model} by {abs(gain):.1%}."
    )
    rising = before - after > max(2 * curve.noise, _WORTHWHILE_GAIN * after)
    ahead = model.evaluation.scores[_loss_score(model)].value < (1 - _SLIGHT_GAIN) * _loss(model, after)
    if model.rows > 3 * curve.rows[-1] and (rising or ahead):
        rest = (
            f"The final model has {model.rows:,}, far past the end of the curve, and gains usually shrink as rows grow."
        )
        return Note(f"{fact} {rest}", label="Perhaps.")
    if rising:
        return Note(f"{fact} Expect a somewhat smaller gain from doubling them again.", label="Probably.")
    if before - after + 2 * curve.noise > 3 * _WORTHWHILE_GAIN * after:
        return Note(f"{fact} That is within chance, on so few held-out rows.", label="Unclear.")
    return Note(f"{fact} New columns are likelier to help than more rows.", label="Probably not much.")


def _loss_score(model: "Model") -> str:
    """Return the score that the training objective amounts to."""
    return "log_loss" if model.target.classes else "mae" if model.evaluation.metric == "mae" else "rmse"


def _loss_name(model: "Model") -> str:
    return {"log_loss": "log loss", "mae": "mean error", "rmse": "RMSE"}[_loss_score(model)]


def _loss(model: "Model", objective: float) -> float:
    """Turn a mean training objective into that score, in the target's own units."""
    if not isinstance(model.output, NumberOutput):
        return objective
    return model.output.spread * (objective if _loss_score(model) == "mae" else math.sqrt(2 * objective))


def _guessing(model: "Model") -> float:
    return model.evaluation.guessing[_loss_score(model)].value
