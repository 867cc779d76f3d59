"""Reading a costs file, or a dict of the same shape. Each mistake is reported with its place."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from learnloop.data.files import text_of_file
from learnloop.data.target import Target
from learnloop.decisions.costs import Costs, Order
from learnloop.decisions.formula import Formula
from learnloop.decisions.limits import Limit
from learnloop.decisions.tariff import Tariff
from learnloop.errors import LearnloopError
from learnloop.findings import Finding, warn
from learnloop.wording import listing, suggestion

CostsSource: TypeAlias = str | os.PathLike[str] | Mapping[Any, Any]

_SECTIONS = ("costs", "limits")
_UNIT_COSTS = ("too_many", "too_few")


def read_costs(source: CostsSource, target: Target) -> Costs | Order:
    if isinstance(source, Mapping):
        content, origin = source, "In the costs"
    elif isinstance(source, str | os.PathLike):
        content, origin = _load(source), f"In {source}"
    else:
        raise LearnloopError(f"The costs are a {type(source).__name__}. Give the path of a costs file, or a dict.")
    costs, limits = _sections(content, origin)
    if not target.classes:
        return _order(costs, limits, target, origin)
    if set(costs) == set(_UNIT_COSTS):
        raise LearnloopError(
            f"{origin}, too_many and too_few are for a quantity, and the model takes {target.name!r} for classes. "
            "Learn it with task set to 'regression', or give each action's cost under each label."
        )
    if len(costs) < 2:
        raise LearnloopError(f"{origin}, [costs] has fewer than two actions. Add a line for each: {_example(target)}")
    cells = {action: _row(cost, target, f"{origin}, costs.{action}") for action, cost in costs.items()}
    for action in limits:
        if action not in cells:
            hint = suggestion(str(action), map(str, cells))
            raise LearnloopError(f"{origin}, [limits] names {action!r}, which is not an action in [costs]. {hint}")
    return Costs(
        target,
        cells,
        {action: Limit.parse(most, f"{origin}, limits.{action}") for action, most in limits.items()},
        Tariff((cell for row in cells.values() for cell in row), target),
    )


def _load(path: str | os.PathLike[str]) -> dict[str, Any]:
    if Path(path).suffix.lower() in (".csv", ".xlsx", ".parquet"):
        raise LearnloopError(f"{path} was given as the costs, which are TOML. If it holds the rows, give it as data.")
    text, findings = text_of_file(path)
    if findings:
        warn([Finding("encoding", (), f"The costs file {path} is not UTF-8, so its accents were guessed.")])
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise LearnloopError(
            f"The costs file {path} is not valid TOML: {error}. Put expressions, shares, and names with spaces, "
            'accents or signs in quotes: approve = { ">50K" = "0.6 * amount" }, review = "5%".'
        ) from error


def _sections(content: Mapping[Any, Any], origin: str) -> tuple[Mapping[Any, Any], Mapping[Any, Any]]:
    rest = {name: value for name, value in content.items() if name != "limits"}
    if len(rest) != 1 and not any(str(name).casefold() in ("cost", "costs") for name in rest):
        content = {"costs": rest, "limits": content.get("limits", {})}  # The heading may be left out.
    for name, section in content.items():
        if name not in _SECTIONS:
            raise LearnloopError(f"{origin}, {name!r} is not a section. {suggestion(str(name), _SECTIONS)}")
        if not isinstance(section, Mapping):
            raise LearnloopError(f"{origin}, {name} is {section!r}. Make it a [{name}] table, with a line per action.")
    return content["costs"], content.get("limits", {})


def _row(cost: Any, target: Target, place: str) -> tuple[Formula, ...]:
    if not isinstance(cost, Mapping):
        return (Formula.parse(cost, place),) * len(target.classes)
    cells: dict[int, Formula] = {}
    for label, cell in cost.items():
        if isinstance(cell, Mapping):
            raise LearnloopError(f'{place}.{label} is a table. Put a label that has a full stop in quotes: "1.5" = 0.')
        if (index := class_index(label, target, place)) in cells:
            raise LearnloopError(f"{place} gives the label {target.classes[index]!r} twice. Remove one.")
        cells[index] = Formula.parse(cell, f"{place}.{label}")
    if missing := [label for index, label in enumerate(target.classes) if index not in cells]:
        raise LearnloopError(f"{place} has no cost for {listing(missing)}. Give one for every label, even if it is 0.")
    return tuple(cells[index] for index in range(len(cells)))


def class_index(label: Any, target: Target, place: str) -> int:
    if (index := target.index_of(label)) is not None:
        return index
    hint = suggestion(str(label), map(str, target.classes))
    raise LearnloopError(f"{place} names {label!r}, which is not a label of {target.name!r}. {hint}")


def _order(costs: Mapping[Any, Any], limits: Mapping[Any, Any], target: Target, origin: str) -> Order:
    if set(costs) != set(_UNIT_COSTS):
        raise LearnloopError(
            f"{origin}, [costs] has {listing(costs) or 'nothing'}, but {target.name!r} is a number. Give just too_many "
            "and too_few: the cost of each unit ordered above the outcome, and of each unit short of it."
        )
    if limits:
        raise LearnloopError(f"{origin}, [limits] counts actions, and {target.name!r} is a number. Remove it.")
    too_many, too_few = (Formula.parse(costs[name], f"{origin}, costs.{name}") for name in _UNIT_COSTS)
    return Order(too_many, too_few, Tariff((too_many, too_few), target))


def _example(target: Target) -> str:
    cells = ", ".join(f'"{label}" = {cost}' for label, cost in zip(target.classes, (0, 5, 2), strict=False))
    return f"act = {{ {cells}{', ...' * (len(target.classes) > 3)} }}"
