"""From the names and recipes given as `models` to the candidates that are fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from learnloop import models
from learnloop.arguments import as_list
from learnloop.errors import DataError, LearnloopError
from learnloop.features.encoding import Encoding
from learnloop.features.plain import own_numbers
from learnloop.models import Linear, OneVsOne, OneVsRest
from learnloop.models.family import Recipe
from learnloop.models.given import GivenFormula
from learnloop.models.objectives import LogLoss
from learnloop.models.settings import combinations, innermost, with_settings
from learnloop.models.unlabelled.guessing import SemiSupervised
from learnloop.models.unlabelled.pretraining import Pretraining
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.training.problem import Problem
from learnloop.supervised.unlabelled.candidates import can_pretrain, with_student
from learnloop.wording import listing, suggestion

MOST_PAIRS = 2000

_SCALED, _RAW = Encoding(plain=True, smooth=True), Encoding(plain=True)
# What each family is shown, and the library that fits it.
_FAMILIES: dict[type[Any], tuple[Encoding, str | None]] = {
    models.Linear: (replace(_SCALED, tokens=True), None),
    models.Tree: (_RAW, "sklearn.tree"),
    models.Forest: (_RAW, "sklearn.ensemble"),
    models.Boosting: (_RAW, "lightgbm"),
    models.Neighbours: (_SCALED, "sklearn.neighbors"),
    models.SVM: (_SCALED, "sklearn.svm"),
    models.LDA: (_SCALED, "sklearn.covariance"),
    models.NaiveBayes: (replace(_SCALED, embeddings=True, tokens=True), "sklearn.naive_bayes"),
    models.Network: (_SCALED, None),
}
NAMES = {family.family: family for family in _FAMILIES}
_ALL = listing(NAMES, most=len(NAMES))
_WRAPPERS = {"one-vs-rest": OneVsRest, "one-vs-one": OneVsOne}
_METHODS: dict[str, type[Any]] = {
    method.method: method
    for method in (
        *(models.SelfTraining, models.LabelSpreading, models.ClusterThenLabel, models.RuleLabels),
        *(models.Autoencoded, models.MaskedCells),
    )
}
_KNOWN_ELSEWHERE = {
    "lasso": "linear(l1_ratio=1)",
    "elastic": "linear(l1_ratio=0.5)",
    **dict.fromkeys(["ridge", "logistic"], "linear"),
    **dict.fromkeys(["gbm", "xgb"], "boosting"),
    **dict.fromkeys(["mlp", "neural"], "network"),
    "knn": "neighbours",
}
_CLASSIFIERS = (models.LDA, models.NaiveBayes, OneVsRest, OneVsOne, models.SelfTraining)


def recipes_of(given: Any) -> list[Recipe]:
    """Return a recipe for each name or recipe.

    >>> tree, bayes, pairs = recipes_of("Tree(leaves=[2, 4]), naive_bayes, one-vs-one svm(kernel=linear)")
    >>> tree.leaves, bayes.family, pairs.recipe.kernel
    ([2, 4], 'naive-bayes', 'linear')
    """
    recipes = [
        _recipe(part)
        for entry in as_list(given)
        for part in (filter(str.strip, _parts(entry)) if isinstance(entry, str) else [entry])
    ]
    if not recipes:
        raise LearnloopError(f"`models` is empty. Leave it out for the default blend, or name some of {_ALL}.")
    return recipes


def _parts(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    parts = [""]
    for piece in text.split(","):
        if parts[-1].count("(") > parts[-1].count(")"):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece)
    return parts


def _recipe(given: Any, wrapped: bool = False) -> Any:
    if isinstance(given, str):
        words, bracket, settings = given.partition("(")
        name = "-".join(words.casefold().replace("_", " ").split()).replace("neighbors", "neighbours")
        for prefix, wrapper in (_WRAPPERS | _METHODS).items():
            if name.startswith(f"{prefix}-") and not wrapped:
                return wrapper(_recipe(name.removeprefix(f"{prefix}-") + bracket + settings, wrapped=True))
        if name not in (known := NAMES if wrapped else NAMES | _METHODS):
            meant = [ours for theirs, ours in _KNOWN_ELSEWHERE.items() if theirs in name]
            hint = f"Did you mean {meant[0]!r}?" if meant else suggestion(name, known)
            raise LearnloopError(f"There is no model family {words.strip()!r}. {hint}")
        given = with_settings(known[name], bracket + settings)
    if isinstance(given, type) and (given in _FAMILIES or given in _METHODS.values()):
        given = given()
    if isinstance(given, SemiSupervised) and given.recipe is None and not wrapped:
        return given
    if type(given) in (_WRAPPERS | _METHODS).values() and not wrapped:
        return replace(given, recipe=_recipe(given.recipe, wrapped=True))
    if type(given) not in _FAMILIES or (wrapped and _is_by_hand(given)):
        place = "be wrapped in another model" if wrapped else "be used in `models`"
        raise LearnloopError(
            f"{given!r} cannot {place}. Give a recipe to learn, such as ll.models.Tree(leaves=4), or one of {_ALL}."
        )
    return given


def _is_by_hand(recipe: Recipe) -> bool:
    return isinstance(recipe, Linear) and (recipe.weights is not None or recipe.bias is not None)


def libraries_of(recipes: Sequence[Recipe]) -> list[str]:
    families = [_FAMILIES.get(type(innermost(recipe))) for recipe in recipes]
    for_blending = ["scipy.optimize"] if len(families) > 1 else []
    return [family[1] for family in families if family and family[1]] + for_blending


def candidates_of(recipe: Recipe, problem: Problem) -> list[Candidate]:
    """Return a candidate for each combination of the recipe's settings, or refuse a task that does not suit it."""
    classes = problem.objective.classes if isinstance(problem.objective, LogLoss) else 0
    if (isinstance(recipe, _CLASSIFIERS) or isinstance(innermost(recipe), _CLASSIFIERS)) and not classes:
        raise DataError(
            f"The {recipe.family} model predicts classes, and the target is a number. "
            "Choose another, such as 'linear' or 'forest', or set task to 'classification'."
        )
    if isinstance(recipe, OneVsOne) and (pairs := classes * (classes - 1) // 2) > MOST_PAIRS:
        raise DataError(f"{classes} classes make {pairs:,} pairs, and the limit is {MOST_PAIRS:,}. Use one-vs-rest.")
    if isinstance(recipe, Linear) and _is_by_hand(recipe):
        return [Candidate(_given_formula(recipe, problem, classes), _RAW)]
    if isinstance(recipe, SemiSupervised):
        recipe = with_student(recipe, problem)
    encoding, _ = _FAMILIES[type(innermost(recipe))]
    if isinstance(recipe, Pretraining):
        if not can_pretrain(problem):
            raise DataError(
                f"The {recipe.method} model learns how columns depend on each other, and needs two that are not "
                "free text. Use 'self-training' or 'label-spreading'."
            )
        encoding = replace(_SCALED, tokens=encoding.tokens)
    featurizer = problem.featurizer
    if not (encoding.tokens or featurizer.categories or len(own_numbers(featurizer))):
        raise DataError(
            f"The {recipe.family} model cannot read free text, and there is no other input. "
            "Use 'linear' or 'naive-bayes', or leave `models` out."
        )
    return [Candidate(each, encoding) for each in combinations(_converging(recipe))]


def _converging(recipe: Recipe) -> Recipe:
    if isinstance(recipe, OneVsRest | OneVsOne):
        return replace(recipe, recipe=_converging(recipe.recipe))
    return replace(recipe, converge=True) if isinstance(recipe, Linear) else recipe


def _given_formula(recipe: Linear, problem: Problem, classes: int) -> GivenFormula:
    names, weights = recipe.given()
    if problem.plan:
        raise LearnloopError(
            "Hand-given weights apply to the columns as they are. Use ll.steps.apply on the data first."
        )
    if classes > 2:
        raise DataError(
            f"A hand-given formula scores a number or two classes, and the target has {classes}. "
            "Leave the weights out to learn them, or set task to 'regression'."
        )
    own = own_numbers(problem.featurizer)
    sources = [problem.featurizer.number_sources[number] for number in own]
    places = {name: place for place, (name, part) in enumerate(sources) if not part}
    if not names and len(weights) != len(places):
        raise DataError(
            f"There are {len(weights)} weights, and {len(places)} inputs that are numbers ({listing(places)}). "
            "Give one for each, or give them by name."
        )
    for name in names:
        if name not in places:
            raise DataError(
                f"A weight is given for {name!r}, which is not among the inputs that are numbers. "
                f"{suggestion(name, places)} If it was left out as an identifier or a leak, keep it."
            )
    columns = [places[name] for name in names or places]
    bias = (recipe.bias or 0) + weights @ problem.featurizer.origins[own[columns]] - problem.centre
    return GivenFormula(tuple(columns), tuple((weights / problem.spread).tolist()), float(bias / problem.spread))
