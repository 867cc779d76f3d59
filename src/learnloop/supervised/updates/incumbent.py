"""The model that an update challenges, and how to learn another like it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from learnloop.data.columns import Column
from learnloop.data.label_lists import LabelList
from learnloop.data.splits import ByTime
from learnloop.data.stacking import stacked
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.evaluation.evaluate import Terms
from learnloop.models import RuleLabels
from learnloop.models.family import Recipe
from learnloop.supervised.chosen import CHOSEN
from learnloop.supervised.model import Model
from learnloop.supervised.multi_model import MultiModel
from learnloop.supervised.recipe import Training
from learnloop.supervised.unlabelled.rules import reading_only


def parts_of(model: Model | MultiModel) -> tuple[Model, ...]:
    """Return each target's own model."""
    return model.models if isinstance(model, MultiModel) else (model,)


@dataclass(frozen=True)
class Incumbent:
    """A model of one target or of several, seen alike."""

    model: Model | MultiModel

    @property
    def parts(self) -> tuple[Model, ...]:
        return parts_of(self.model)

    @property
    def lists(self) -> LabelList | None:
        return self.model.lists if isinstance(self.model, MultiModel) else None

    @cached_property
    def lead(self) -> Model:
        """The part whose settings stand for all. If the checks split any target with care, that is the one."""
        return min(self.parts, key=lambda part: part.split == "random")

    @property
    def terms(self) -> Terms:
        return self.lead.evaluation.terms

    @property
    def rows(self) -> int:
        return max(part.rows for part in self.parts)

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.model.columns]

    @property
    def targets(self) -> list[str]:
        return [part.target.name for part in self.parts]

    @property
    def required(self) -> list[Column]:
        """The columns that labelled rows must have."""
        labels = [self.lists.column] if self.lists else [part.target.column for part in self.parts]
        return [*self.model.columns, *labels]

    @cached_property
    def columns(self) -> list[Column]:
        """The inputs and the targets, any columns of weights, baseline and split, and the marks of chosen rows."""
        terms, targets = self.terms, (part.target.column for part in self.parts)
        others = terms.weights, terms.baseline, terms.split_column, Column(CHOSEN, "boolean")
        columns: dict[str, Column] = {}
        for column in filter(None, (*self.model.columns, *targets, *others)):
            columns.setdefault(column.name, column)
        return list(columns.values())

    def has_times(self, table: Table) -> bool:
        column = self.terms.split_column
        return column is not None and len(table) > 0 and table.values[column.name].null_count() <= len(table) / 10

    def settings(self, new: Table, seconds: float | None) -> dict[str, Any]:
        """Return the keywords of `learn` that made the model."""
        lead, terms, inputs = self.lead, self.terms, self.inputs
        settings = dict(lead.settings)
        allowed, models = settings.pop("seconds", math.inf), settings.get("models") or None
        if seconds is None and math.isinf(allowed):  # It came from a recipe, which has no clock.
            models = self.model.recipe
        else:
            settings["seconds"] = allowed if seconds is None else seconds
            if isinstance(self.model, MultiModel):
                models = {part.target.name: part.settings.get("models") or None for part in self.parts}
        rules = reading_only(settings.get("rules", ()), lead.target, inputs)
        if isinstance(self.model, Model) and models and not rules:
            models = _without_rules(models, lead.recipe)
        untimed = isinstance(lead.split, ByTime) and not self.has_times(new)
        return settings | {
            "models": models,
            "task": _shared([part.target.task for part in self.parts]),
            "metric": _shared([part.evaluation.metric for part in self.parts]),
            "split": ByTime() if untimed else lead.split,
            "weights": terms.weights and terms.weights.name,
            "baseline": terms.baseline and terms.baseline.name,
            "keep": [name for name in settings.get("keep", ()) if name in inputs],
            # Callers send only the present inputs, so the challenger may not ask for more.
            "ignore": [column.name for column in [terms.split_column] if column and column.name not in inputs],
            "rules": rules,
            "steps": lead.steps,
            "seed": lead.recipe.seed,
            "pretrained": {name: own for part in self.parts for name, own in part.featurizer.backbones.items()},
        }

    def learn(self, tables: Sequence[Table], settings: dict[str, Any]) -> Model | MultiModel:
        from learnloop.supervised.learn import learn

        table = replace(stacked(tables, self.columns), findings=())
        if isinstance(self.model, Model):
            return learn(table, self.model.target.name, **settings)
        learned = replace(learn(table, self.targets, **settings), lists=self.lists)
        for part, own in zip(self.parts, learned.models, strict=True):
            if own.target.task != part.target.task:
                raise DataError(
                    f"The new values of {part.target.name!r} make it a target for {own.target.task}, and it was one "
                    f"for {part.target.task}. Check them, or learn the model afresh."
                )
        return learned


def _shared(values: Sequence[str]) -> str | None:
    """Targets differ only in what was left to the default."""
    return values[0] if len(set(values)) == 1 else None


def _without_rules(models: Any, recipe: Training) -> Training | list[Recipe | str] | None:
    """Put each family that learned from the rules' labels in the place of its `RuleLabels`."""
    if not isinstance(models, Training):
        chosen = [each.recipe for run in recipe.runs if isinstance(each := run.candidate.model, RuleLabels)]
        own = (each.recipe or next(iter(chosen), None) if isinstance(each, RuleLabels) else each for each in models)
        return [each for each in own if each is not None] or None
    runs = [
        replace(run, candidate=replace(run.candidate, model=cast(Recipe, each.recipe)), steps=())
        if isinstance(each := run.candidate.model, RuleLabels)
        else run
        for run in models.runs
    ]
    return replace(models, runs=tuple(runs))
