"""Checking a recipe's settings, and spreading lists of values into one recipe for each combination."""

import ast
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from itertools import product
from numbers import Real
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from learnloop.arguments import as_list, is_list
from learnloop.errors import LearnloopError
from learnloop.models.family import Recipe
from learnloop.wording import listing, suggestion

T = TypeVar("T")
Setting: TypeAlias = T | Sequence[T]  # One value, or several to search.

MOST_COMBINATIONS = 500


class _Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]


def _whole(least: int) -> _Rule:
    return _Rule(f"a whole number of at least {least}", lambda value: type(value) is int and value >= least)


def _number(wanted: str, holds: Callable[[Any], bool]) -> _Rule:
    return _Rule(wanted, lambda value: isinstance(value, Real) and math.isfinite(value) and holds(value))


def _one_of(*choices: str) -> _Rule:
    return _Rule(f"one of {listing(choices)}", lambda value: value in choices)


# A setting's name means the same in every family that has it.
_RULES = {
    **dict.fromkeys(
        ["batch", "count", "degree", "depth", "epochs", "layers", "leaf_rows", "rounds", "steps", "trees", "width"],
        _whole(1),
    ),
    **dict.fromkeys(["bins", "clusters", "leaves"], _whole(2)),
    **dict.fromkeys(
        ["cost", "gamma", "rate", "smoothing", "token_scale"], _number("a number above 0", lambda value: value > 0)
    ),
    **dict.fromkeys(["converge", "random_splits"], _Rule("True or False", lambda value: isinstance(value, bool))),
    **dict.fromkeys(["decay", "l2", "margin", "penalties"], _number("a number, 0 or more", lambda value: value >= 0)),
    **dict.fromkeys(
        ["column_share", "row_share", "variance_floor"],
        _number("a number above 0, and at most 1", lambda value: 0 < value <= 1),
    ),
    "dropout": _number("a number from 0 to 0.99", lambda value: 0 <= value <= 0.99),
    **dict.fromkeys(["masked", "reach"], _number("a number between 0 and 1", lambda value: 0 < value < 1)),
    **dict.fromkeys(["l1_ratio", "shrinkage"], _number("a number from 0 to 1", lambda value: 0 <= value <= 1)),
    "criterion": _one_of("gini", "entropy"),
    "kernel": _one_of("rbf", "linear", "polynomial"),
}
_SEQUENCES = ("layers", "penalties")  # One value of these is itself a list.


def combinations(recipe: Any) -> list[Recipe]:
    """Return a recipe with single, checked values for each combination of the values listed.

    >>> from learnloop.models import Network
    >>> [(each.layers, each.epochs) for each in combinations(Network(layers=[8, 4], epochs=[10, 20]))]
    [((8, 4), 10), ((8, 4), 20)]
    """
    choices = {field.name: _values(recipe, field.name, field.default) for field in fields(recipe)}
    if (count := math.prod(map(len, choices.values()))) > MOST_COMBINATIONS:
        raise LearnloopError(
            f"The settings of {type(recipe).__name__} make {count:,} combinations, and the limit is "
            f"{MOST_COMBINATIONS}. List fewer values."
        )
    return [replace(recipe, **dict(zip(choices, values, strict=True))) for values in product(*choices.values())]


def _values(recipe: Any, name: str, default: Any) -> list[Any]:
    given = getattr(recipe, name)
    if is_dataclass(given):
        return combinations(given)
    if given is None and default is None:
        return [None]
    values: list[Any] = [None] if given is None else as_list(given)
    if name in _SEQUENCES:
        values = list(map(as_list, values)) if any(map(is_list, values)) else [values]
    if not values or (name in _SEQUENCES and not all(values)):
        raise LearnloopError(f"{type(recipe).__name__} has an empty list for {name}. Give at least one value.")

    def checked(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if (rule := _RULES.get(name)) and not rule.holds(value) and not (value is None and default is None):
            raise LearnloopError(f"{type(recipe).__name__} has {name}={value!r}. Make it {rule.wanted}.")
        return value

    each = (tuple(map(checked, value)) if name in _SEQUENCES else checked(value) for value in values)
    return list(dict.fromkeys(each))


def with_settings(family: type[Any], text: str) -> Recipe:
    """Return the family's recipe with settings as typed in a shell. The text is parsed, and never run.

    >>> from learnloop.models import Tree
    >>> with_settings(Tree, "(leaves=[2, 4], criterion=entropy)")
    Tree(leaves=[2, 4], depth=None, leaf_rows=1, criterion='entropy')
    """
    called = getattr(family, "method", None) or family.family
    try:
        _, settings = parse_arguments(text, by_position=False)
    except ValueError:
        raise LearnloopError(
            f"Cannot read the settings {text.strip()!r} of {called}. "
            "Write them as in 'tree(leaves=4)' or 'tree(leaves=[2, 4, 8], depth=3)'."
        ) from None
    names = [field.name for field in fields(family)]
    for name in settings:
        if name not in names:
            raise LearnloopError(f"The {called} model has no setting {name!r}. {suggestion(name, names)}")
    return family(**settings)


def parse_arguments(text: str, *, by_position: bool = True) -> tuple[list[Any], dict[str, Any]]:
    """Return what stands in a call's brackets, taking a bare word as text. Raise ValueError for anything else.

    >>> parse_arguments("([age, 'unit price'], bins=4)"), parse_arguments("")
    (([['age', 'unit price']], {'bins': 4}), ([], {}))
    """
    with suppress(SyntaxError, TypeError):
        match ast.parse(f"call{text.strip() or '()'}", mode="eval").body:
            case ast.Call(func=ast.Name(), args=args, keywords=keywords) if by_position or not args:
                return list(map(_literal, args)), {str(keyword.arg): _literal(keyword.value) for keyword in keywords}
    raise ValueError(text)


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.List):
        return list(map(_literal, node.elts))
    return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)


def innermost(recipe: Recipe) -> Any:
    """Return the family's own recipe, from inside any that wrap it."""
    inner = getattr(recipe, "recipe", None)
    return recipe if inner is None else innermost(inner)
