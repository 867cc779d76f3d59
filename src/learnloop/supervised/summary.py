"""A model in a few lines of plain text."""

from collections import Counter
from typing import TYPE_CHECKING

from learnloop.evaluation.scorecard import scorecard
from learnloop.findings import Finding
from learnloop.supervised.inspection import what_it_is
from learnloop.supervised.readable.views import summarise_views
from learnloop.wording import counted

if TYPE_CHECKING:
    from learnloop.supervised.model import Model

_MOST_FINDINGS = 8
_BEHIND_THE_SCORE = {"leak", "entity", "near_duplicates", "time_order", "chosen_rows", "unlabelled"}


def summarise(model: "Model") -> str:
    target, inputs = model.target, len(model.columns)
    shares: Counter[str] = Counter()
    for member in model.members:
        shares[member.candidate.model.family] += member.weight  # type: ignore[assignment]
    blend = ", ".join(f"{family} {share / shares.total():.0%}" for family, share in shares.most_common() if share)
    lines = [
        f"Predicts {target.name!r}, {what_it_is(target)}, from {counted(inputs, 'column')}.",
        f"Learned from {model.rows:,} rows: {blend or 'the baseline alone'}.",
        *([f"Prepared by {', '.join(map(str, model.steps))}."] if model.steps else []),
        "",
        scorecard(model.evaluation),
    ]
    if (thresholds := model.evaluation.terms.thresholds) and (positive := model.evaluation.terms.positive) is not None:
        chance = thresholds[positive] / sum(thresholds)
        lines += [
            f"For the best {model.evaluation.metric}, it answers {target.classes[positive]!r} above {chance:.0%}."
        ]
    lines += summarise_views(model.views)
    # What could make the score wrong comes first.
    findings = sorted((*model.findings, *model.evaluation.findings), key=lambda finding: not _is_weighty(finding))
    if findings:
        shown = max(_MOST_FINDINGS, sum(map(_is_weighty, findings)))
        lines += ["", "Noticed:", *(f"- {finding}" for finding in findings[:shown])]
        lines += [f"- And {len(findings) - shown} more, in `findings` or with --json."] * (len(findings) > shown)
    return "\n".join(lines)


def _is_weighty(finding: Finding) -> bool:
    return finding.is_caution or finding.kind in _BEHIND_THE_SCORE
