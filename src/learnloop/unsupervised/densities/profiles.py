"""What is kept of each column's real values, to show beside the density, and what was noticed about them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.plain import blanks, brief, to_numbers
from learnloop.data.table import Table
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.unsupervised.densities.variables import MeasuredVariable, NamedVariable, Variable
from learnloop.wording import listing

_MOST_BINS = 40


@frozen
class ColumnProfile:
    """Shares are of the rows that are not blank. The histogram leaves out the atoms and the farthest values."""

    code_shares: Floats
    edges: Floats
    heights: Floats


def profile_of(variable: Variable, values: pl.Series) -> ColumnProfile:
    numbers, codes, _ = variable.encode(values)
    count = max(1, int((~blanks(values, variable.column)).sum()))
    shares = np.bincount(codes[codes >= 0], minlength=variable.code_count) / count
    if not isinstance(variable, MeasuredVariable) or np.isnan(numbers).all():
        return ColumnProfile(shares, np.empty(0), np.empty(0))
    smooth = to_numbers(values, variable.column)[~np.isnan(numbers)]
    low, high = np.quantile(smooth, [0.002, 0.995], method="nearest")
    width = (high - low) / min(_MOST_BINS, np.ceil(1.2 * np.sqrt(len(smooth)))) or 1.0
    if step := variable.step:  # Bins that held unequal numbers of steps would show peaks that are not there.
        low, width = low - step / 2, step * np.ceil(width / step)
    edges = low + width * np.arange(np.floor((high - low) / width) + 2)
    return ColumnProfile(shares, edges, np.histogram(smooth, edges)[0] / (count * width))


def unit_of(variable: Variable) -> float | None:
    """Return what 1 on the model's scale is in the column's units, around its middle. None if it has no such scale."""
    if not isinstance(variable, MeasuredVariable) or variable.warp is None:
        return None
    return float(np.exp(-variable.warp.log_slope(variable.warp.backward(np.zeros(1))))[0])


def variable_findings(variables: Sequence[Variable], table: Table) -> list[Finding]:
    findings = []
    if gappy := [own.column.name for own in variables if blanks(table.values[own.column.name], own.column).any()]:
        message = f"Blanks in {listing(gappy)} are unknown values: such a row's density is that of its other cells."
        findings.append(Finding("blanks", tuple(gappy), message))
    if pooled := [own.column.name for own in variables if isinstance(own, NamedVariable) and own.pooled]:
        message = f"The rarest categories of {listing(pooled)} share one probability, and are blank in new rows."
        findings.append(Finding("pooled", tuple(pooled), message))
    if piled := [own for own in variables if isinstance(own, MeasuredVariable) and own.warp and len(own.atoms)]:
        examples = ", ".join(f"{own.column.name!r} at {brief(own.atoms[0], own.column)}" for own in piled[:3])
        message = f"Rows pile up on some values, such as {examples}. Each of those has a probability of its own."
        findings.append(Finding("point_masses", tuple(own.column.name for own in piled), message))
    return findings
