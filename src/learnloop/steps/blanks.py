"""Steps for missing values: fill them in, or drop their rows or columns."""

from typing import TYPE_CHECKING, Any

import numpy as np

from learnloop.errors import DataError
from learnloop.frozen import frozen
from learnloop.steps.operations import Filled
from learnloop.steps.statistics import median
from learnloop.steps.step import Columns, Step, is_number
from learnloop.steps.variable import Kind
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.steps.sheet import Sheet

_STATISTICS = ("mean", "median", "mode")
_FEWEST_ROWS = 2


@frozen
class Impute(Step):
    """Fill blanks with the training rows' "mean", "median" or "mode", or else with `value`.

    Categories take the mode or a value.
    """

    columns: Columns = ()
    method: str = "median"
    value: Any = None

    def check(self) -> None:
        self.require(
            self.method in _STATISTICS, "method", f"one of {listing(_STATISTICS)}, or give a constant as value="
        )
        plain = self.value is None or isinstance(self.value, str) or is_number(self.value)
        self.require(plain, "value", "one number or label")

    def fit(self, sheet: "Sheet") -> None:
        suited: Kind | None = "category" if isinstance(self.value, str) else "number"
        if self.value is None and self.method == "mode":
            suited = None
        fills = {}
        for name in sheet.choose(self, self.columns, "number", "category", default=suited):
            if (fill := self._fill(sheet, name)) is None:
                continue
            if sheet.variables[name].kind == "number":
                fills[name] = fill
            else:
                # Code 0 is a level that learning never saw, which is not a blank.
                levels = enumerate(sheet.spellings[name])
                sheet.recode(name, np.array([code if spelling or not code else int(fill) for code, spelling in levels]))
        filled = Filled(sheet.places(fills), np.array(list(fills.values())))
        sheet.change(filled, {name: sheet.variables[name] for name in fills})

    def _fill(self, sheet: "Sheet", name: str) -> float | None:
        if self.value is not None:
            return sheet.key_of(self, name, self.value)
        if self.method != "mode" and sheet.variables[name].kind == "category":
            raise DataError(
                f"{name!r} holds categories, which have no {self.method}. Impute it by 'mode', or give a value."
            )
        values, weights = sheet.known(name)
        if not len(values):
            return None
        if self.method == "mode":
            distinct, place = np.unique(values, return_inverse=True)
            return float(distinct[np.bincount(place, weights).argmax()])
        return median(values, weights) if self.method == "median" else float(np.average(values, weights=weights))


@frozen
class DropRows(Step):
    """Learn only from rows with no blank in these columns. The other rows are still predicted, and still judged."""

    columns: Columns = ()

    def fit(self, sheet: "Sheet") -> None:
        complete = np.ones(len(sheet.rows), dtype=bool)
        for name in sheet.choose(self, self.columns, "number", "category"):
            complete &= ~sheet.blanks(name)
        if complete.sum() < min(_FEWEST_ROWS, len(complete)):
            raise DataError(f"{self} leaves {complete.sum()} of {len(complete):,} rows. Name fewer columns, or impute.")
        sheet.keep_rows(complete)


@frozen
class Drop(Step):
    """Remove these columns, or with `blank_over`, those of them that are blank in more than that share of rows."""

    columns: Columns = ()
    blank_over: float | None = None

    def check(self) -> None:
        if self.blank_over is None:
            self.require(self.columns, "columns", "the columns to drop, or give a share as blank_over=")
        else:
            self.require(is_number(self.blank_over) and 0 <= self.blank_over < 1, "blank_over", "a share, such as 0.5")

    def fit(self, sheet: "Sheet") -> None:
        names, most = sheet.choose(self, self.columns, "number", "category"), self.blank_over
        sheet.drop([name for name in names if most is None or np.average(sheet.blanks(name), 0, sheet.weights) > most])
