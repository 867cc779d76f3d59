"""Steps that leave fewer columns: the best of them, or a few combinations of them all."""

from typing import TYPE_CHECKING

import numpy as np

from learnloop.arrays import Floats
from learnloop.errors import DataError
from learnloop.frozen import frozen
from learnloop.models.pca import principal_axes
from learnloop.steps.operations import Projected
from learnloop.steps.ranking import METHODS, classes_of, covariance, discriminant_axes, ranking, standard_scores
from learnloop.steps.statistics import moments
from learnloop.steps.step import Columns, Step, is_count, is_number
from learnloop.steps.variable import Variable
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.steps.sheet import Sheet


@frozen
class Select(Step):
    """Keep the best `keep` of these columns, by "correlation", "information_gain", "lda" or "pca".

    The last two rank only numbers. Columns that are not ranked all stay.
    """

    keep: int
    method: str = "information_gain"
    columns: Columns = ()

    def check(self) -> None:
        self.require(is_count(self.keep), "keep", "the number of columns to keep")
        self.require(self.method in METHODS, "method", f"one of {listing(METHODS)}")

    def fit(self, sheet: "Sheet") -> None:
        names = sheet.choose(self, self.columns, *METHODS[self.method])
        sheet.drop([worth.column for worth in ranking(self, sheet, names, self.method)[self.keep :]])


@frozen
class PrincipalComponents(Step):
    """Replace numbers by `pc1`, `pc2` and so on: `keep` of them, or if that is under 1, that share of the variance.

    The numbers are made z-scores first, unless `scale` is False.
    """

    keep: float = 0.95
    columns: Columns = ()
    scale: bool = True

    def check(self) -> None:
        valid = is_count(self.keep) or (is_number(self.keep) and 0 < self.keep < 1)
        self.require(valid, "keep", "a count of components, or a share of the variance such as 0.95")
        self.require(self.scale in (True, False), "scale", "True or False")

    def fit(self, sheet: "Sheet") -> None:
        if not (names := _numbers(self, sheet)):
            return
        means, deviations = moments(numbers := sheet.numbers(names), sheet.weights)
        deviations = deviations if self.scale else np.ones(len(names))
        variances, axes = principal_axes(covariance(np.nan_to_num((numbers - means) / deviations), sheet.weights))
        count = self.keep if self.keep >= 1 else 1 + np.searchsorted(variances.cumsum(), self.keep * variances.sum())
        _project(
            self, sheet, names, "pc", Projected(sheet.places(names), means, axes / deviations[:, None]), int(count)
        )


@frozen
class Discriminants(Step):
    """Replace numbers by `ld1`, `ld2` and so on: the combinations that best part the classes, by Fisher's LDA.

    There are at most `keep`, and fewer than there are classes. A numeric target is cut into tenths.
    """

    keep: int | None = None
    columns: Columns = ()

    def check(self) -> None:
        self.require(self.keep is None or is_count(self.keep), "keep", "a whole number of at least 1")

    def fit(self, sheet: "Sheet") -> None:
        if not (names := _numbers(self, sheet)):
            return
        numbers, weights = sheet.numbers(names), sheet.weights
        _, axes = discriminant_axes(standard_scores(numbers, weights), classes_of(sheet.target(self), weights), weights)
        means, deviations = moments(numbers, weights)
        _project(self, sheet, names, "ld", Projected(sheet.places(names), means, axes / deviations[:, None]), self.keep)


def _numbers(step: PrincipalComponents | Discriminants, sheet: "Sheet") -> list[str]:
    names = sheet.choose(step, step.columns, "number")
    if sheet.rehearsal and not names:
        raise DataError(f"{step} combines numbers, and no input is one. Put a OneHot or Ordinal step first.")
    return names


def _project(step: Step, sheet: "Sheet", names: list[str], prefix: str, every: Projected, count: int | None) -> None:
    weights: Floats = every.weights[:, :count]
    first = 1 + sum(name.startswith(prefix) and name[len(prefix) :].isdigit() for name in sheet.taken())
    results = [Variable(f"{prefix}{first + index}", "number", scaled=True) for index in range(weights.shape[1])]
    sheet.add(step, Projected(every.columns, every.means, weights), results)
    sheet.remove(names)
