"""Steps that add a column worked out from others, which stay. Where there is no answer, the new cell is blank."""

from typing import TYPE_CHECKING

import numpy as np

from learnloop.errors import DataError
from learnloop.frozen import frozen
from learnloop.steps.operations import Function, Quotient
from learnloop.steps.step import Columns, Step, is_number
from learnloop.steps.variable import Variable

if TYPE_CHECKING:
    from learnloop.steps.sheet import Sheet


@frozen
class Log(Step):
    """Add `log(column)`: the natural logarithm of the value plus `plus`. For counts that may be 0, set `plus=1`."""

    columns: Columns = ()
    plus: float = 0.0

    def check(self) -> None:
        self.require(is_number(self.plus), "plus", "a number")

    def fit(self, sheet: "Sheet") -> None:
        _add_function(self, sheet, "Log")


@frozen
class Sqrt(Step):
    """Add `sqrt(column)`: the square root of the value plus `plus`."""

    columns: Columns = ()
    plus: float = 0.0

    def check(self) -> None:
        self.require(is_number(self.plus), "plus", "a number")

    def fit(self, sheet: "Sheet") -> None:
        _add_function(self, sheet, "Sqrt")


def _add_function(step: Log | Sqrt, sheet: "Sheet", operator: str) -> None:
    names = sheet.choose(step, step.columns, "number")
    offsets = sheet.origins(names) + step.plus
    for name, values in zip(names, (sheet.numbers(names) + offsets).T, strict=True):
        if sheet.rehearsal and (undefined := np.count_nonzero(values <= 0 if operator == "Log" else values < 0)):
            least = np.nanmin(values) - step.plus
            raise DataError(
                f"{step} has no answer in {undefined:,} of {len(values):,} rows, as {name!r} goes down to {least:g}. "
                f"Set plus={1 - least:g}, or name another column."
            )
    results = [Variable(f"{operator.lower()}({name})", "number") for name in names]
    sheet.add(step, Function(sheet.places(names), operator, offsets), results)


@frozen
class Ratio(Step):
    """Add `numerator/denominator`, which is blank where the denominator is 0."""

    numerator: str
    denominator: str

    def check(self) -> None:
        for setting, name in vars(self).items():
            self.require(isinstance(name, str | int), setting, "the name of one column")

    def fit(self, sheet: "Sheet") -> None:
        names = [
            own for name in (self.numerator, self.denominator) for own in sheet.choose(self, [str(name)], "number")
        ]
        if len(names) == 2:
            sheet.add(self, Quotient(sheet.places(names), sheet.origins(names)), [Variable("/".join(names), "number")])
