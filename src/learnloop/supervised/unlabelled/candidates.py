"""When unlabelled rows are used, and by which candidates."""

from dataclasses import replace
from typing import Any

from learnloop.features.encoding import Encoding
from learnloop.models import (
    Autoencoded,
    ClusterThenLabel,
    LabelSpreading,
    Linear,
    MaskedCells,
    Network,
    RuleLabels,
    SelfTraining,
)
from learnloop.models.linear import SHORT_PATH
from learnloop.models.objectives import LogLoss
from learnloop.models.unlabelled.guessing import SemiSupervised
from learnloop.models.unlabelled.pretraining import Pretraining
from learnloop.supervised.preparation import Prepared
from learnloop.supervised.recipe import Candidate, Run
from learnloop.supervised.training.problem import Problem
from learnloop.supervised.training.scheduler import Entry

MOST_LABELS = 2500
FEWEST_BLANKS = 100
_STUDENT_ROWS = 30_000  # That a network is shown, over all its passes.


def worth_trying(prepared: Prepared) -> bool:
    """Say whether labels are so scarce that the default blend should spend time on the other rows."""
    return len(prepared.rows) < MOST_LABELS and len(prepared.blank) >= max(len(prepared.rows), FEWEST_BLANKS)


def uses_pool(candidate: Candidate) -> bool:
    return isinstance(candidate.model, SemiSupervised)


def with_student(method: Any, problem: Problem) -> Any:
    """Fill in the family that suits the table, unless the user has named one."""
    if method.recipe is not None:
        return method
    if problem.tokens is not None or isinstance(method, Pretraining | SelfTraining):
        return replace(method, recipe=Linear(SHORT_PATH))
    rows = len(problem.labels) + min(len(problem.pool or ()), method.most_rows)
    epochs = min(max(_STUDENT_ROWS // rows, 4), 60)
    return replace(method, recipe=Network((128,), epochs, rate=0.015, decay=0.1, dropout=0.1, batch=128))


def pool_entries(problem: Problem, *, unasked: bool) -> list[Entry]:
    """Return the default blend's further candidates, the likeliest to help first. `unasked` adds all but the rules."""
    if not problem.pool:
        return []
    methods: list[SemiSupervised] = [RuleLabels()] if problem.pool.votes else []
    if unasked:
        methods.append(LabelSpreading())
        methods += [SelfTraining()] * isinstance(problem.objective, LogLoss)
        methods.append(ClusterThenLabel())
        methods += [MaskedCells(), Autoencoded()] * can_pretrain(problem)
    return [_entry(with_student(method, problem), problem) for method in methods]


def can_pretrain(problem: Problem) -> bool:
    """Say whether there are columns to learn from each other. Words do not count."""
    return sum(column.kind != "text" for column in problem.featurizer.columns) > 1


def _entry(method: Any, problem: Problem) -> Entry:
    run = Run(Candidate(method, Encoding(smooth=True, tokens=isinstance(method.recipe, Linear))))
    least = _seconds_before_stopping(method, problem)
    return Entry(lambda seconds: run if seconds >= least else None, share=3)


def _seconds_before_stopping(method: SemiSupervised, problem: Problem) -> float:
    """Predict how long a fold's guessing or pretraining takes, which no clock can cut short."""
    rows = len(problem.labels) + min(len(problem.pool or ()), method.most_rows)
    columns = problem.inputs.numbers.shape[1] + 6 * problem.inputs.codes.shape[1]
    tokens = 0 if problem.tokens is None else problem.tokens.nnz / len(problem.labels)
    if isinstance(method, Pretraining):
        return 0.1 + 1e-3 * columns + 5e-10 * columns**3
    reading = rows * (1e-7 * columns + 4e-7 * tokens)
    return 0.03 + reading + isinstance(method, LabelSpreading) * rows**2 * (4e-9 + 3e-11 * columns)
