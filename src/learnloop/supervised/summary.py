"""A model in a few lines of plain text."""

from collections import Counter
from typing import TYPE_CHECKING

from learnloop.errors import listing

if TYPE_CHECKING:
    from learnloop.supervised.model import Model


def summarise(model: "Model") -> str:
    target, inputs = model.target, len(model.columns)
    what = f"one of {listing(target.classes)}" if target.classes else "a number"
    shares: Counter[str] = Counter()
    for member in model.members:
        shares[member.candidate.model.family] += member.weight  # type: ignore[assignment]
    blend = ", ".join(f"{family} {share / shares.total():.0%}" for family, share in shares.most_common() if share)
    lines = [
        f"Predicts {target.name!r}, {what}, from {inputs:,} column{'s' * (inputs != 1)}.",
        f"Learned from {model.rows:,} rows: {blend or 'the baseline alone'}.",
        "",
        str(model.evaluation),
    ]
    if model.findings:
        lines += ["", "Noticed:", *(f"- {finding}" for finding in model.findings)]
    return "\n".join(lines)
