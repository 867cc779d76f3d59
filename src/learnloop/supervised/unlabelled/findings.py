"""Saying what the unlabelled rows and the rules added."""

from collections.abc import Iterable, Sequence

import numpy as np

from learnloop.estimate import figure
from learnloop.findings import Finding
from learnloop.models.unlabelled.guessing import SemiSupervised
from learnloop.supervised.model import Member
from learnloop.supervised.preparation import Prepared
from learnloop.supervised.training.problem import Problem


def pool_findings(
    prepared: Prepared, problem: Problem, members: Sequence[Member], losses: tuple[float, float] | None
) -> list[Finding]:
    """`losses` has the blend's held-out loss without the candidates that use unlabelled rows, and with them."""
    name, tried, used = prepared.target.name, _methods(members), _methods(each for each in members if each.weight)
    if not problem.pool:
        which = " earlier than the latest label" * bool(len(prepared.blank))
        message = f"No row{which} has a blank {name!r}, so there were no unlabelled rows to learn from."
        return [Finding("unlabelled", (name,), message)] if tried or prepared.rules else []
    rows = f"{len(prepared.blank):,} rows in which {name!r} is blank"
    if not tried:
        message = f"There was no time to learn from the {rows}. Allow more seconds."
    elif used:
        most = min(len(problem.pool), max(method.most_rows for method in used))
        sample = f"{most:,} of " * (most < len(prepared.blank))
        message = f"Also learned from {sample}the {rows}, by {_names(used)}.{_gain(problem, losses)}"
    else:
        message = f"The {rows} added nothing: by the true labels, {_names(tried)} earned no weight."
    return [Finding("unlabelled", (name,), message), *_rule_findings(prepared, problem)]


def _methods(members: Iterable[Member]) -> list[SemiSupervised]:
    return [recipe for member in members if isinstance(recipe := member.candidate.model, SemiSupervised)]


def _names(methods: Sequence[SemiSupervised]) -> str:
    *first, last = dict.fromkeys(method.method for method in methods)
    return f"{', '.join(first)} and {last}" if first else last


def _gain(problem: Problem, losses: tuple[float, float] | None) -> str:
    if losses is None:
        return " Only true labels were scored."
    name, (before, after) = problem.in_users_units(np.array(losses))
    return f" On held-out true labels, {name} went from {figure(before)} without them to {figure(after)}."


def _rule_findings(prepared: Prepared, problem: Problem) -> list[Finding]:
    if not (problem.pool and (votes := problem.pool.votes) and prepared.rules):
        return []
    findings = []
    for index, rule in enumerate(prepared.rules.written):
        checked = prepared.labels[votes.on_labelled[:, index]]
        right = np.count_nonzero(checked == votes.classes[index])
        record = f"is right in {right:,} of the {len(checked):,}" if len(checked) else "fires in none of the"
        reach = votes.on_unlabelled[:, index].mean()
        message = f"The rule {rule!r} fires in {reach:.1%} of the unlabelled rows, and {record} labelled ones"
        findings.append(Finding("rule", (), message + (" that it fires in." if len(checked) else ".")))
    return findings
