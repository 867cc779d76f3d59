"""The distribution of a table's rows, and the questions that it answers."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from learnloop.arguments import as_list, check_seed, check_share, check_whole
from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.plain import brief, from_numbers
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate, figure, score_table
from learnloop.findings import Finding, noticed, warn
from learnloop.frozen import frozen
from learnloop.result import RowResult
from learnloop.unsupervised.densities.components import DensityComponents
from learnloop.unsupervised.densities.conditions import Conditions, as_events, both, place_of
from learnloop.unsupervised.densities.events import Event, draw, log_mass
from learnloop.unsupervised.densities.marginals import Marginal, marginal_of
from learnloop.unsupervised.densities.profiles import ColumnProfile
from learnloop.unsupervised.densities.variables import UNKNOWN, MeasuredVariable, Variable, encode, typed
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.report.sections import Report

MOST_SAMPLED_CELLS = 50_000_000
MOST_SHOWN = 12
METHOD_NAMES = {"kernel": "kernel density", "mixture": "mixture", "baseline": "one Gaussian"}


@frozen
class Density(RowResult):
    """In conditions, a column has a value, a range `(low, high)` with None for an open end, or several categories."""

    variables: tuple[Variable, ...]
    constants: tuple[Variable, ...]  # Not modelled, but part of a new row.
    order: tuple[str, ...]
    given: tuple[str, ...]
    method: str
    components: DensityComponents
    bandwidth: dict[str, float]  # Of a kernel density, in each column's units.
    rows: int
    compared: dict[str, Estimate]  # The mean log density of held-out rows, by method, as `predict` gives it.
    beats_baseline: bool  # Whether it is clearly above one Gaussian's.
    profiles: tuple[ColumnProfile, ...]
    findings: tuple[Finding, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(variable.column for variable in self.variables)

    @property
    def count(self) -> int:
        """The number of kernels or of a mixture's components, without the broad one that every density ends with."""
        return len(self.components) - 1

    @property
    def scores(self) -> dict[str, Estimate]:
        return {"log_density": self.compared[self.method]}

    def predict(self, data: Data, given: Iterable[str] | None = None, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return each row's `density` and `log_density`: of all its columns, or of the others given those named."""
        table = self._read(data, reading)
        warn(table.findings)
        return self.predictions(table, given)

    def predictions(self, table: Table, given: Iterable[str] | None = None) -> pl.DataFrame:
        names = self.given if given is None else as_list(given)
        held = np.isin(np.arange(len(self.variables)), [place_of(name, self.variables) for name in names])
        cells, factors = encode(self.variables, table)
        logs = self.components.log_density(cells, held) + factors[:, ~held].sum(axis=1)
        blank = np.isnan(cells.numbers) & (cells.codes == UNKNOWN) & (factors == 0)
        impossible = np.isneginf(factors[:, held]).any(axis=1)  # Nothing follows from a condition that cannot hold.
        logs[blank[:, ~held].all(axis=1) | impossible] = np.nan
        with np.errstate(over="ignore"):
            return pl.DataFrame({"density": np.exp(logs), "log_density": logs}, nan_to_null=True)

    def probability(self, of: Conditions, given: Conditions | None = None) -> float:
        """Return the probability that a new row meets the conditions. A range includes both its ends."""
        known = self._known(given)
        events = both(as_events(of, self.variables, given=False), known, self.variables)
        return min(1.0, math.exp(log_mass(self.components, events) - log_mass(self.components, known)))

    def sample(self, rows: int = 1, given: Conditions | None = None, *, seed: int = 0) -> pl.DataFrame:
        """Generate new rows, in the columns and types of the old, and rounded as they were."""
        count = check_whole(rows, "rows", most=MOST_SAMPLED_CELLS // len(self.order))
        cells = draw(self.components, self._known(given), count, np.random.default_rng(check_seed(seed)))
        made = {
            own.column.name: own.decode(cells.numbers[:, at], cells.codes[:, at])
            for at, own in enumerate(self.variables)
        }
        made |= {own.column.name: own.decode(np.zeros(count), np.zeros(count, dtype=int)) for own in self.constants}
        return pl.DataFrame({name: made[name] for name in self.order})

    def interval(self, column: str, coverage: float = 0.9, given: Conditions | None = None) -> tuple[Any, Any]:
        """Return the range that holds the middle `coverage` of a column's values."""
        check_share(coverage, "coverage", strictly=True)
        marginal = self.marginal(column, given)
        ends = np.array([marginal.quantile(share) for share in ((1 - coverage) / 2, (1 + coverage) / 2)])
        low, high = typed(
            from_numbers(ends, marginal.variable.column), marginal.variable.column, marginal.variable.dtype
        )
        return low, high

    def mean(self, column: str, given: Conditions | None = None) -> Any:
        marginal = self.marginal(column, given)
        return self._shown(np.array([marginal.mean()]), marginal.variable)[0]

    def peaks(self, column: str, given: Conditions | None = None) -> list[Any]:
        """Return the values at which a column's density has a clear peak, in order."""
        marginal = self.marginal(column, given)
        return self._shown(marginal.peaks(), marginal.variable)

    def marginal(self, column: str, given: Conditions | None = None) -> Marginal:
        """Return the distribution of one column that is not a category."""
        variable = self.variables[at := place_of(column, self.variables)]
        if not isinstance(variable, MeasuredVariable):
            raise LearnloopError(f"{column!r} is a category, whose values have no order. Ask for their probability.")
        known = self._known(given)
        if at in known:
            raise LearnloopError(f"{column!r} is among the conditions. Ask about another column.")
        return marginal_of(self.components, variable, self.profiles[at].edges, at, known)

    def page(self) -> "Report":
        from learnloop.unsupervised.densities.report import density_report

        return density_report(self)

    def summary(self) -> dict[str, Any]:
        shapes = {
            name: {"mean": self.mean(name), "interval": self.interval(name), "peaks": self.peaks(name)}
            for name in self._smooth_names()
        }
        return {
            "rows": self.rows,
            "columns": [column.name for column in self.columns],
            "given": self.given,
            "method": self.method,
            **({"bandwidth": self.bandwidth} if self.method == "kernel" else {"components": self.count}),
            "scores": self.scores,
            "beats_baseline": self.beats_baseline,
            "compared": self.compared,
            "shapes": shapes,
            "findings": self.findings,
        }

    def headline(self) -> str:
        kind = (
            "A kernel density"
            if self.method == "kernel"
            else f"A mixture of {self.count} components"
            if self.count > 1
            else "One Gaussian"
        )
        described = repr(self.columns[0].name) if len(self.columns) == 1 else f"{len(self.columns)} columns"
        return f"{kind} describes {described} in {self.rows:,} rows."

    def shapes(self) -> list[tuple[str, str, str, str]]:
        """Return, as text, the name, mean, middle 90% and peaks of the first few smooth columns."""
        rows = []
        for name in self._smooth_names():
            marginal = self.marginal(name)
            numbers = [marginal.mean(), marginal.quantile(0.05), marginal.quantile(0.95), *marginal.peaks(most=3)]
            mean, low, high, *peaks = (brief(number, marginal.variable.column) for number in numbers)
            rows.append((name, mean, f"{low} to {high}", " and ".join(peaks)))
        return rows

    def __str__(self) -> str:
        lines = [self.headline()]
        for name, mean, middle, peaks in self.shapes():
            width = f"; bandwidth {figure(self.bandwidth[name])}" if name in self.bandwidth else ""
            lines.append(f"  {name}: mean {mean}; 90% from {middle}; densest at {peaks}{width}")
        others = {
            METHOD_NAMES[name]: {"log_density": own} for name, own in self.compared.items() if name != self.method
        }
        given = f" given {listing(self.given)}" if self.given else ""
        lines += ["", f"On held-out rows{given}, where more is better:"]
        lines += score_table(self.scores, others, heading=METHOD_NAMES[self.method])
        return "\n".join([*lines, *noticed(self.findings)])

    def __repr__(self) -> str:
        return f"<Density: {self.headline().removesuffix('.')}>"

    def _smooth_names(self) -> list[str]:
        return [own.column.name for own in self.variables if isinstance(own, MeasuredVariable) and own.warp][
            :MOST_SHOWN
        ]

    def _shown(self, numbers: Floats, variable: MeasuredVariable) -> list[Any]:
        return (
            numbers.tolist() if variable.column.kind == "boolean" else from_numbers(numbers, variable.column).to_list()
        )

    def _known(self, given: Conditions | None) -> dict[int, Event]:
        events = as_events(given, self.variables, given=True)
        if events and log_mass(self.components, events) == -math.inf:
            raise LearnloopError(f"No row can meet {dict(given or {})}. Give values or ranges that the data allows.")
        return events
