"""The columns as the steps so far have left them, on one fold's training rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from learnloop.arrays import Array, Bools, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.names import match_names
from learnloop.errors import DataError
from learnloop.features.featurizer import Featurizer, Inputs
from learnloop.models.lowering import Builder
from learnloop.steps.operations import Operation
from learnloop.steps.step import Step
from learnloop.steps.variable import Kind, Variable
from learnloop.wording import listing, suggestion

_CURES = {
    "number": "Name a column of categories.",
    "category": "Name a column of numbers, or put an Ordinal step first.",
    "fixed": "Steps work on numbers and categories. To leave this column out, ignore it.",
}


@dataclass
class Sheet:
    """Numbers are only ever added: a step that changes a column points its name at a new number."""

    featurizer: Featurizer
    spellings: dict[str, list[str]]  # Of each category's codes. A blank, like code 0, is "".
    inputs: Inputs
    labels: Array | None
    weights: Floats
    left_out: tuple[str, ...] = ()
    # A rehearsal on all rows refuses mistakes. In a fold, a column that an earlier step did not keep is passed over.
    rehearsal: bool = False
    operations: list[Operation] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rows: Ints = np.arange(len(self.inputs))
        self.dropped: set[str] = set()
        self.recodings = [np.arange(count) for count in self.featurizer.level_counts]
        self.variables = {column.name: self._as_given(column) for column in self.featurizer.columns}

    def _as_given(self, column: Column) -> Variable:
        if column.kind == "category":
            return Variable(column.name, "category", self.featurizer.categories.index(column))
        if column.kind not in ("number", "boolean"):
            return Variable(column.name, "fixed")
        place = self.featurizer.number_sources.index((column.name, ""))
        truths = (column.truths or ("false", "true")) if column.kind == "boolean" else ()
        return Variable(column.name, "number", place, float(self.featurizer.origins[place]), truths=truths)

    def choose(self, step: Step, names: Iterable[str], *kinds: Kind, default: Kind | None = None) -> list[str]:
        """Return the sheet's spelling of each name. With no names, return every column of a kind that suits."""
        if not names:
            wanted = (default,) if default else kinds
            return [name for name, variable in self.variables.items() if variable.kind in wanted]
        found = [own for name in names if (own := self._find(step, name)) is not None]
        for name in found:
            if (kind := self.variables[name].kind) not in kinds:
                held = {"number": "numbers", "category": "categories", "fixed": "dates, times or free text"}[kind]
                raise DataError(f"{step} cannot use {name!r}, which holds {held}. {_CURES[kind]}")
        return list(dict.fromkeys(found))

    def _find(self, step: Step, name: str) -> str | None:
        if found := match_names([name], self.variables):
            return found[name]
        if not self.rehearsal:
            return None
        if match_names([name], self.left_out):
            raise DataError(
                f"{step} names {name!r}, which is not an input: it is a target, was ignored, or was left out as an "
                "identifier or a leak. Take it out of the step, or keep it."
            )
        if match_names([name], self.taken()):
            raise DataError(f"{step} names {name!r}, which an earlier step removed. Change the order of the steps.")
        raise DataError(f"{step} names {name!r}, and there is no such column. {suggestion(name, self.variables)}")

    def places(self, names: Iterable[str]) -> list[int]:
        return [self.variables[name].place for name in names]

    def origins(self, names: Iterable[str]) -> Floats:
        return np.array([self.variables[name].origin for name in names])

    def numbers(self, names: Iterable[str]) -> Floats:
        """Return a column for each name, less its origin."""
        return self.inputs.numbers[:, self.places(names)].astype(np.float64)

    def codes(self, name: str) -> Ints:
        return self.inputs.codes[:, self.variables[name].place]

    def blanks(self, name: str) -> Bools:
        if self.variables[name].kind == "number":
            return np.isnan(self.numbers([name])[:, 0])
        return np.array([not spelling for spelling in self.spellings[name]])[self.codes(name)]

    def known(self, name: str) -> tuple[Array, Floats]:
        """Return the numbers or codes that are not blank, and their weights."""
        known = ~self.blanks(name)
        values = self.numbers([name])[:, 0] if self.variables[name].kind == "number" else self.codes(name)
        return values[known], self.weights[known]

    def key_of(self, step: Step, name: str, value: object) -> float:
        """Return what stands for one of the user's values in this column: its code, or the number less its origin."""
        variable = self.variables[name]
        for words in (variable.truths, ("false", "true")) if variable.truths else ():
            if (word := str(value).casefold()) in (known := [each.casefold() for each in words]):
                return known.index(word)
        try:
            if variable.kind == "number":
                return float(np.float32(float(value) - variable.origin))  # type: ignore[arg-type]
            canonical = self.featurizer.categories[variable.place].canonical
            return list(map(canonical, self.spellings[name])).index(canonical(value))
        except (TypeError, ValueError):
            held = "numbers" if variable.kind == "number" else listing(filter(None, self.spellings[name]))
            raise DataError(f"{step} gives {value!r} for {name!r}, which holds {held}. Give such a value.") from None

    def spelling(self, name: str, key: float) -> str:
        """Undo `key_of`, as text."""
        if (variable := self.variables[name]).kind == "category":
            return self.spellings[name][int(key)]
        if variable.truths and key in (0, 1):
            return variable.truths[int(key)]
        return f"{float(str(np.float32(key))) + variable.origin:.15g}"

    def target(self, step: Step) -> Array:
        if self.labels is None:
            raise DataError(f"{step} learns from the target. Name the target column.")
        return self.labels

    def change(self, operation: Operation, results: dict[str, Variable]) -> None:
        """Make the operation's numbers the new values of these columns."""
        if not results:
            return
        builder = Builder()
        added = builder.finish(operation.lower(builder)).run(self.inputs.feeds())
        for place, (name, variable) in enumerate(results.items(), start=self.inputs.numbers.shape[1]):
            self.variables[name] = replace(variable, place=place)
        self.inputs = replace(self.inputs, numbers=np.hstack([self.inputs.numbers, added]))
        self.operations.append(operation)

    def add(self, step: Step, operation: Operation, results: Sequence[Variable]) -> None:
        """Make the operation's numbers new columns, named by their labels."""
        taken = self.taken()
        if twice := [variable.label for variable in results if variable.label in taken]:
            raise DataError(f"{step} would add {listing(twice)}, and that name is taken. Rename the other column.")
        self.change(operation, {variable.label: variable for variable in results})

    def taken(self) -> set[str]:
        return {*self.variables, *self.left_out, *(column.name for column in self.featurizer.columns)}

    def recode(self, name: str, table: Ints) -> None:
        place, codes = self.variables[name].place, self.inputs.codes.copy()
        codes[:, place], self.recodings[place] = table[codes[:, place]], table[self.recodings[place]]
        self.inputs = replace(self.inputs, codes=codes)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            del self.variables[name]

    def drop(self, names: Sequence[str]) -> None:
        """Remove columns that nothing takes the place of."""
        self.remove(names)
        self.dropped.update(names)

    def keep_rows(self, kept: Bools) -> None:
        self.inputs = Inputs(self.inputs.numbers[kept], self.inputs.codes[kept])
        self.rows, self.weights = self.rows[kept], self.weights[kept]
        self.labels = None if self.labels is None else self.labels[kept]
