"""The portfolio for named families: every setting of each, judged on folds and then refitted on all rows."""

from collections.abc import Mapping, Sequence
from functools import partial

from learnloop.errors import LearnloopError
from learnloop.findings import Finding
from learnloop.models.family import Recipe
from learnloop.models.settings import innermost
from learnloop.models.single_stage import SingleStage
from learnloop.supervised.recipe import Candidate, Run, Training
from learnloop.supervised.training.bag import Bag
from learnloop.supervised.training.named import candidates_of
from learnloop.supervised.training.problem import Problem
from learnloop.supervised.training.scheduler import Entry
from learnloop.supervised.training.sizing import TooSlow, size

FINISHING_SHARE = 0.06  # Of the time, for lowering a forest or stored rows and for making the views.
_FOLDS = 5
_ENOUGH_JUDGED_ROWS = 50_000


def named_folds(rows: int, seed: int) -> Training:
    return Training(seed, _FOLDS, max(_FOLDS, _FOLDS * rows // _ENOUGH_JUDGED_ROWS), refit=True)


def _shares(settings: Sequence[Candidate]) -> list[float]:
    """Divide a family's time. What one setting leaves goes to the later ones."""
    others = len(settings) - 1
    if others and isinstance(innermost(settings[0].model), SingleStage):
        return [0.8] + [0.2 / others] * others  # One setting on many rows beats a search on few.
    return [1 / len(settings)] * len(settings)


class NamedSearch:
    def __init__(self, problem: Problem, recipes: Sequence[Recipe], training: Training) -> None:
        self._problem, self._training = problem, training
        self._refusals: dict[str, str] = {}
        self._short_of_time: set[str] = set()
        self._families: dict[str, dict[Candidate, None]] = {}
        # Families that can use any amount of time go last, and get what the others leave.
        for recipe in sorted(recipes, key=lambda recipe: not isinstance(innermost(recipe), SingleStage)):
            for candidate in candidates_of(recipe, problem):
                self._families.setdefault(candidate.model.family, {})[candidate] = None
        self.portfolio = [
            Entry(partial(self._plan, candidate), share)
            for candidates in self._families.values()
            for candidate, share in zip(candidates, _shares(list(candidates)), strict=True)
        ]

    def _plan(self, candidate: Candidate, seconds: float) -> Run | None:
        if (family := candidate.model.family) in self._short_of_time:
            return None
        try:
            run = size(candidate, self._problem, self._training, seconds)
        except TooSlow as reason:
            self._refusals[family], run = str(reason), None
        if run is None or run.most_rows:
            self._short_of_time.add(family)
        return run

    def review(self, bags: Sequence[Bag], failures: Mapping[str, str]) -> list[Finding]:
        """Return what went untried. If every family was refused or failed, raise the reasons."""
        if not bags and (failures or self._refusals):
            reasons = [f"The {name} model failed: {error}" for name, error in failures.items()]
            raise LearnloopError(" ".join([*reasons, *self._refusals.values()]))
        findings = []
        for family, candidates in self._families.items():
            own = [bag for bag in bags if bag.run.candidate.model.family == family]
            if any(bag.out_of_time for bag in own):
                message = f"The {family} model was stopped by the clock before it had finished. Allow more seconds."
                findings.append(Finding("out_of_time", (), message))
            if not own and family in self._refusals:
                findings.append(Finding("model_refused", (), self._refusals[family]))
            elif bags and len(own) < len(candidates) and not failures:
                tried = f"only {len(own)} of the {len(candidates)} settings" if own else "no fit"
                message = f"There was time for {tried} of the {family} model. Allow more seconds."
                findings.append(Finding("out_of_time", (), message))
        return findings
