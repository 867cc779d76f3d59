"""Steps that give whole numbers: ordinal codes, one-hot columns and bins."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from learnloop.arrays import Floats
from learnloop.errors import DataError
from learnloop.frozen import frozen
from learnloop.steps.operations import Binned, Indicated, Placed
from learnloop.steps.statistics import equal_frequency_edges
from learnloop.steps.step import Columns, Step, is_count, is_number
from learnloop.steps.variable import Variable
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.steps.sheet import Sheet

MOST_BINS = 1000


@frozen
class Ordinal(Step):
    """Number the levels from 0 as `order` lists them, or else alphabetically. Any other level becomes blank."""

    columns: Columns = ()
    order: Sequence[Any] = ()

    def check(self) -> None:
        plain = isinstance(self.order, tuple) and all(isinstance(v, str) or is_number(v) for v in self.order)
        self.require(plain, "order", "a list of the levels, lowest first")

    def fit(self, sheet: "Sheet") -> None:
        for name in sheet.choose(self, self.columns, "number", "category", default="category"):
            seen, old = _levels(sheet, name), sheet.variables[name]
            keys = [sheet.key_of(self, name, level) for level in self.order] or seen
            self.require(len(set(keys)) == len(keys), "order", "a list that names each level once")
            if sheet.rehearsal and (unlisted := [sheet.spelling(name, key) for key in sorted({*seen} - {*keys})]):
                raise DataError(f"{name!r} also holds {listing(unlisted)}, which {self} leaves out. Add to the order.")
            if keys:
                placed = Placed([old.place], np.array(keys), old.kind == "category")
                sheet.change(placed, {name: Variable(f"code({old.label})", "number", whole=True)})


@frozen
class OneHot(Step):
    """Replace a column by one named `column=level` for each of its `most` commonest levels.

    A blank, or any other level, is 0 in all of them.
    """

    columns: Columns = ()
    most: int = 100

    def check(self) -> None:
        self.require(is_count(self.most), "most", "a whole number of at least 1")

    def fit(self, sheet: "Sheet") -> None:
        for name in sheet.choose(self, self.columns, "number", "category", default="category"):
            keys, old = _levels(sheet, name, self.most), sheet.variables[name]
            results = [
                Variable(f"{name}={sheet.spelling(name, key)}", "number", scaled=True, whole=True) for key in keys
            ]
            sheet.add(self, Indicated([old.place], np.array(keys), old.kind == "category"), results)
            sheet.remove([name])


def _levels(sheet: "Sheet", name: str, most: int | None = None) -> list[float]:
    """Return the commonest keys in the training rows: numbers by size, and categories alphabetically."""
    values, weights = sheet.known(name)
    distinct, place = np.unique(values, return_inverse=True)
    keys = distinct[np.argsort(-np.bincount(place, weights), kind="stable")[:most]].tolist()
    if sheet.variables[name].kind == "number":
        return sorted(keys)
    return sorted(keys, key=lambda key: sheet.spelling(name, key).casefold())


@frozen
class Bins(Step):
    """Replace a number by its bin, counted from 0. A value on an edge goes to the higher bin.

    `bins` is either how many to make, of equal "width" or equal "frequency", or the edges between them.
    """

    columns: Columns = ()
    bins: int | Sequence[float] = 5
    method: str = "width"

    def check(self) -> None:
        self.require(self.method in ("width", "frequency"), "method", "'width' or 'frequency'")
        if isinstance(edges := self.bins, Sequence):
            valid = bool(edges) and all(map(is_number, edges)) and all(low < high for low, high in pairwise(edges))
        else:
            valid = is_count(edges, 2) and edges <= MOST_BINS
        self.require(valid, "bins", f"a count from 2 to {MOST_BINS:,}, or a rising list of the edges between bins")

    def fit(self, sheet: "Sheet") -> None:
        for name in sheet.choose(self, self.columns, "number"):
            old, edges = sheet.variables[name], self._edges(sheet, name)
            binned = Binned([old.place], edges if len(edges) else np.array([np.inf]))
            sheet.change(binned, {name: Variable(f"bin({old.label})", "number", whole=True)})

    def _edges(self, sheet: "Sheet", name: str) -> Floats:
        if isinstance(self.bins, Sequence):
            return np.array([sheet.key_of(self, name, edge) for edge in self.bins])
        values, weights = sheet.known(name)
        if self.method == "frequency":
            return equal_frequency_edges(values, weights, self.bins)
        if not len(values) or not np.ptp(values):
            return np.empty(0)
        # From the ends as they were typed, so that an edge of 0.3 is the same float32 as a cell of 0.3.
        least, most = (float(str(np.float32(end))) for end in (values.min(), values.max()))
        return np.linspace(least, most, self.bins + 1)[1:-1]
