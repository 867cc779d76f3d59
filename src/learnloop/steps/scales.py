"""Steps that put numbers on a common scale. Blanks stay blank."""

from typing import TYPE_CHECKING

import numpy as np

from learnloop.frozen import frozen
from learnloop.steps.operations import Rescaled
from learnloop.steps.statistics import moments
from learnloop.steps.step import Columns, Step, is_number
from learnloop.steps.variable import Variable

if TYPE_CHECKING:
    from learnloop.steps.sheet import Sheet


@frozen
class MinMax(Step):
    """Send the least training value to `low` and the greatest to `high`. Later values may fall outside."""

    columns: Columns = ()
    low: float = 0.0
    high: float = 1.0

    def check(self) -> None:
        self.require(is_number(self.low), "low", "a number")
        self.require(is_number(self.high) and self.high > self.low, "high", f"a number above {self.low}")

    def fit(self, sheet: "Sheet") -> None:
        names = sheet.choose(self, self.columns, "number")
        least, most = (np.nan_to_num(extreme.reduce(sheet.numbers(names))) for extreme in (np.fmin, np.fmax))
        span = np.where(most > least, most - least, 1)
        _rescale(sheet, names, "scaled", Rescaled(sheet.places(names), least, span, self.low, self.high))


@frozen
class ZScore(Step):
    """Subtract the training rows' mean, and divide by their standard deviation."""

    columns: Columns = ()

    def fit(self, sheet: "Sheet") -> None:
        names = sheet.choose(self, self.columns, "number")
        _rescale(sheet, names, "z", Rescaled(sheet.places(names), *moments(sheet.numbers(names), sheet.weights)))


def _rescale(sheet: "Sheet", names: list[str], word: str, operation: Rescaled) -> None:
    results = {name: Variable(f"{word}({sheet.variables[name].label})", "number", scaled=True) for name in names}
    sheet.change(operation, results)
