"""Making a named model's views, while the table and the fitted objects are at hand."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cached_property

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.reading import as_table
from learnloop.features.featurizer import Featurizer, Inputs
from learnloop.features.plain import MOST_LEVELS, Term, terms_of
from learnloop.findings import Finding
from learnloop.models import SVM, Neighbours
from learnloop.models.family import Fitted
from learnloop.models.forest import GrownTree
from learnloop.models.given import GivenFit
from learnloop.models.layers import lower_hidden
from learnloop.models.linear import Coefficients
from learnloop.models.lowering import Builder, side_by_side
from learnloop.models.multiclass import REST, Coupled
from learnloop.models.neighbours import StoredRows
from learnloop.models.network import Perceptron
from learnloop.models.objectives import LogLoss
from learnloop.models.settings import innermost
from learnloop.steps.staging import StagedEncoder
from learnloop.supervised.model import Model
from learnloop.supervised.preparation import Prepared
from learnloop.supervised.readable import views
from learnloop.supervised.readable.formulas import write_formulas, write_tree, write_value
from learnloop.supervised.readable.views import View, number
from learnloop.supervised.recipe import Candidate, Run
from learnloop.supervised.training.bag import Bag
from learnloop.supervised.training.choice import are_named, own_scores
from learnloop.supervised.training.problem import Problem
from learnloop.supervised.training.scheduler import folds_of
from learnloop.wording import listing

_GRID = 64


def with_views(model: Model, prepared: Prepared, problem: Problem, bags: Sequence[Bag]) -> Model:
    """Return the model with its views, and findings on what it holds and leaves out. A default blend has none."""
    if not are_named([member.candidate for member in model.members]):
        return model
    by_candidate = {bag.run.candidate: bag for bag in bags}
    shipped = [by_candidate[member.candidate] for member in model.members if member.weight]
    shown: list[View] = []
    if len(model.members) > 1:
        shown.append(_trials(model, problem, by_candidate))
    if shipped and len({member.candidate.model.family for member in model.members}) == 1:
        shown += _Viewer(model, prepared, problem, shipped[0]).views()
    if [column.kind for column in model.columns] == ["number", "number"]:
        shown += _boundary(model, prepared)
    findings = (finding for bag in shipped for finding in _findings(bag.run, model))
    return replace(model, views=tuple(shown), findings=(*model.findings, *findings))


def _findings(run: Run, model: Model) -> Iterator[Finding]:
    candidate = run.candidate
    recipe, subject = innermost(candidate.model), f"The {candidate.name} model"
    if run.most_rows:
        message = (
            f"{subject} cannot stop at a deadline, so it was given a sample of {run.most_rows:,} of the "
            f"{model.rows:,} rows. Allow more seconds to use more."
        )
        yield Finding("sampled", (), message)
    if isinstance(recipe, Neighbours) or (isinstance(recipe, SVM) and recipe.kernel != "linear"):
        message = f"{subject} is made of training rows, so its file holds their inputs. Share it as you would the data."
        yield Finding("holds_rows", (), message)
    featurizer = model.featurizer
    texts = tuple(c.name for c in model.columns if c.kind == "text" and c not in featurizer.categories)
    if texts and not candidate.encoding.tokens:
        message = f"{subject} cannot read the free text in {listing(texts)}. 'linear' and 'naive-bayes' can."
        yield Finding("unread_text", texts, message)
    counts = zip(featurizer.categories, featurizer.level_counts, strict=False)
    if wide := tuple(column.name for column, count in counts if count - 1 > MOST_LEVELS):
        message = f"{subject} tells apart only the common levels of {listing(wide)}, and at most {MOST_LEVELS}."
        yield Finding("merged_levels", wide, message)


def _trials(model: Model, problem: Problem, bags: dict[Candidate, Bag]) -> views.TrialsView:
    rows = np.concatenate([fold.held_out for fold in folds_of(problem, model.recipe)])
    rows = rows[problem.fair_among(rows)]
    labels, weights, objective = problem.labels[rows], problem.weights[rows], problem.objective
    recipes = [innermost(member.candidate.model) for member in model.members]
    total, trials = sum(member.weight for member in model.members) or 1, []
    for member, recipe in zip(model.members, recipes, strict=True):
        scores = own_scores(member.candidate, bags[member.candidate].out_of_fold[rows], rows, problem)
        loss_name, loss = problem.in_users_units(np.array(problem.loss(scores, rows) / weights.sum()))
        accuracy = None
        if isinstance(objective, LogLoss):
            accuracy = float(np.average(objective.probabilities(scores).argmax(axis=1) == labels, weights=weights))
        searched = (
            f" {field.name}={getattr(recipe, field.name)}"
            for field in fields(recipe)
            if len({getattr(other, field.name) for other in recipes if type(other) is type(recipe)}) > 1
        )
        trials.append(
            views.Trial(member.candidate.name + "".join(searched), float(loss), accuracy, member.weight / total)
        )
    return views.TrialsView(loss_name, tuple(sorted(trials, key=lambda trial: trial.loss)))


def _boundary(model: Model, prepared: Prepared) -> list[View]:
    axes = []
    for column in model.columns:
        values = prepared.table.values[column.name].to_numpy().astype(np.float64)
        if not len(values := values[np.isfinite(values)]):
            return []
        low, high = np.quantile(values, [0.005, 0.995])
        axes.append(np.linspace(low - 0.04 * (high - low or 1), high + 0.04 * (high - low or 1), _GRID))
    first, second = (column.name for column in model.columns)
    grid = pl.DataFrame({first: np.tile(axes[0], _GRID), second: np.repeat(axes[1], _GRID)})
    expected = model.expected(as_table(grid, like=model.columns))
    classes = tuple(map(str, model.target.classes))
    surface = model.output.columns(expected)["prediction"].reshape(_GRID, _GRID)
    return [views.BoundaryView((first, second), axes[0], axes[1], surface, classes)]


class _Viewer:
    """The views of one family's one fit."""

    def __init__(self, model: Model, prepared: Prepared, problem: Problem, bag: Bag) -> None:
        self._model, self._prepared, self._problem, self._bag = model, prepared, problem, bag
        self._encoder, self._classes = bag.pipelines[0].encoder, [str(label) for label in model.target.classes]

    def views(self) -> list[View]:
        fitted, rows = self._bag.pipelines[0].model, self._bag.pipelines[0].rows
        if len(self._bag.pipelines) > 1:  # The mean of several folds' fits has no one formula.
            return []
        match fitted:
            case StoredRows():
                return [self._neighbours(fitted, rows[fitted.rows])]
            case Perceptron():
                return [self._network(fitted)]
            case Coupled():
                named = [*self._classes, "the rest"]
                pairs = [
                    [named[-1 if first == REST else first], named[second]] for first, second in fitted.coupling.pairs
                ]
                parts = (self._readable(*part, part=True) for part in zip(fitted.models, pairs, strict=True))
                names = tuple(f"{second} against {first}" for first, second in pairs)
                return [views.PartsView(names), *(view for part in parts for view in part)]
        return list(self._readable(fitted, self._classes))

    @cached_property
    def _shown(self) -> tuple[Featurizer, Inputs]:
        """The inputs as the user's steps leave them."""
        if isinstance(self._encoder, StagedEncoder):
            return self._encoder.staging.featurizer, self._encoder.staging.transform(self._problem.inputs)
        return self._problem.featurizer, self._problem.inputs

    @cached_property
    def _terms(self) -> list[Term]:
        featurizer, inputs = self._shown
        return terms_of(self._encoder.steps, featurizer, self._prepared.table, inputs)

    @cached_property
    def _blank_columns(self) -> set[str]:
        featurizer, inputs = self._shown
        blanks = np.isnan(inputs.numbers).sum(axis=0)
        return {name for (name, _), blank in zip(featurizer.number_sources, blanks, strict=True) if blank}

    def _readable(self, fitted: Fitted, classes: Sequence[str], part: bool = False) -> Sequence[View]:
        match fitted:
            case GrownTree():
                title = f"The tree for {classes[1]} against {classes[0]}" if part else "The tree"
                blanks = np.array([term.column in self._blank_columns for term in self._terms])
                return [write_tree(fitted, self._terms, blanks, title, lambda scores: self._answer(scores, classes))]
            case GivenFit():
                terms = [
                    replace(self._terms[column], blank=self._terms[column].origin + median)
                    for column, median in zip(fitted.formula.columns, fitted.medians, strict=True)
                ]
                given = Coefficients(np.array([fitted.formula.bias]), np.array(fitted.formula.weights)[:, None])
                return self._formulas(given, terms, classes)
            case Coefficients():
                return self._formulas(fitted, self._terms, classes)
        return []

    def _answer(self, scores: Floats, classes: Sequence[str]) -> tuple[str, str]:
        if not classes:
            return number(self._problem.centre + self._problem.spread * scores[0]), ""
        probabilities = LogLoss(len(classes)).probabilities(scores[None])[0]
        # The whole model's answer follows the metric's threshold, if it has one.
        whole = classes is self._classes
        chosen = self._model.output.columns(probabilities[None])["prediction"][0] if whole else probabilities.argmax()
        return classes[chosen], f"{probabilities[chosen]:.0%} likely, "

    def _formulas(self, fitted: Coefficients, terms: Sequence[Term], classes: Sequence[str]) -> Sequence[View]:
        notes = [
            f"A blank {term.column} counts as {write_value(term.blank, term)}."
            for term in terms
            if term.blank is not None and term.column in self._blank_columns
        ]
        if fitted.tokens is not None and fitted.tokens.any():
            texts = listing(column.name for column in self._model.columns if column.kind == "text")
            notes.insert(0, f"+ a weight for each word of {texts}, which the file keeps only as hashes")
        if len(classes) > 2:
            subjects = [f"Score of {label} (the highest wins; probabilities are the softmax)" for label in classes]
        elif classes:
            subjects = [f"Log-odds that {self._model.target.name} is {classes[1]}, against {classes[0]}"]
        else:
            subjects, centre, spread = [self._model.target.name], self._problem.centre, self._problem.spread
            fitted = replace(fitted, bias=centre + spread * fitted.bias.astype(np.float64), dense=spread * fitted.dense)
        return write_formulas(fitted, terms, subjects, notes)

    def _neighbours(self, fitted: StoredRows, rows: Ints) -> View:
        builder = Builder()
        places, distances = fitted.lower_nearest(self._encoder.lower(builder))
        graph = builder.finish(side_by_side([places.cast(np.float32), distances]))
        positions, labels = self._prepared.rows[rows], self._prepared.labels[rows]
        first = self._problem.featurizer.transform(self._prepared.table.take(slice(1)))
        example = tuple(
            (int(positions[int(place)]), float(far), self._label(labels[int(place)]))
            for place, far in graph.run(first.feeds()).reshape(2, -1).T
        )
        return views.NeighboursView(graph, positions, labels, int(self._prepared.rows[0]), example)

    def _label(self, label: float) -> str:
        return self._classes[int(label)] if self._classes else number(label)

    def _network(self, fitted: Perceptron) -> View:
        builder = Builder()
        hidden = lower_hidden(fitted.layers, self._encoder.lower(builder))[1:]
        loss_name, losses = self._problem.in_users_units(self._bag.curves)
        steps = np.cumsum(max(self._bag.run.steps, key=len))[: losses.shape[1]]
        return views.NetworkView(builder.finish(side_by_side(hidden)), fitted.sizes, loss_name, steps, *losses)
