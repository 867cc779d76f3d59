"""From a table to its density: fitting each method, and choosing by the likelihood of held-out rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from threadpoolctl import threadpool_limits

from learnloop.arguments import check_method, check_seed, check_whole
from learnloop.arrays import Bools, Floats
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.plain import blanks
from learnloop.data.reading import Data, as_table
from learnloop.data.summaries import spread_rows
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import mean_estimate
from learnloop.features.usable import named_columns
from learnloop.findings import Finding
from learnloop.unsupervised.densities.components import DensityComponents
from learnloop.unsupervised.densities.conditions import place_of
from learnloop.unsupervised.densities.kernel import MOST_KERNELS, Bandwidths, cross_validated, kernel_density, recentred
from learnloop.unsupervised.densities.measuring import fit_variable
from learnloop.unsupervised.densities.mixed import completed, fit_mixed
from learnloop.unsupervised.densities.profiles import profile_of, unit_of, variable_findings
from learnloop.unsupervised.densities.result import Density
from learnloop.unsupervised.densities.sample import Sample, sample_of
from learnloop.unsupervised.densities.variables import MeasuredVariable, Variable
from learnloop.unsupervised.inputs import choose_inputs
from learnloop.wording import listing

METHODS = ("auto", "kernel", "mixture")
FEWEST_ROWS = 5
MOST_COLUMNS = 1_000
MOST_COMPONENTS = 500

_LADDER = (1, 2, 3, 4, 6, 10, 16, 28, 48)
_MOST_ROWS, _MOST_CELLS = 50_000, 1_000_000
_SEARCH_SHARE = 0.3  # Of those limits, for each step of the ladder.
_MOST_KERNEL_LEVELS = 2_000_000
_KERNEL_MARGIN = 0.02  # In nats a row. A mixture is quicker, and holds no rows.
_FOLDS, _ROWS_FOR_ONE_FOLD, _CELLS_FOR_ONE_FOLD = 5, 1_500, 15_000


@dataclass(frozen=True)
class _Fit:
    components: DensityComponents
    held_out: Floats  # The log density of each row in the folds, when it was held out.


def density(
    data: Data,
    columns: Iterable[str] | None = None,
    *,
    given: Iterable[str] = (),
    method: str = "auto",
    components: int | None = None,
    bandwidth: float | Mapping[str, float] | None = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> Density:
    """Estimate how the rows of a table are distributed.

    Args:
        data: A path, a data frame, an array, a list of dicts, or one column's values.
        columns: The columns to describe. By default all, less identifiers and free text.
        given: Columns on which `predict` conditions, so that it gives the density of the others.
        method: "kernel", "mixture", or "auto" for a mixture unless kernels predict held-out rows clearly better.
        components: A mixture's number of components, in place of the cross-validated one.
        bandwidth: The kernel's standard deviation in the data's units, for all numbers or by column, likewise.
        ignore: Columns to leave out.
        keep: Columns to use even if they look like identifiers.
        seed: For the folds, the mixture's start and any sample of the rows.
        reading: How a file is written, where that should not be guessed.
    """
    method, rng = _method(method, components, bandwidth), np.random.default_rng(check_seed(seed))
    table = as_table(data, options=reading)
    conditions = named_columns(table, given, "condition on")
    names, constants, findings = _columns(table, columns, conditions, ignore, keep)
    variables = [
        fit_variable(table.values[name], table.columns[name], rng, straight=bandwidth is not None) for name in names
    ]
    rows = np.flatnonzero(~np.all([blanks(table.values[name], table.columns[name]) for name in names], axis=0))
    if len(rows) < FEWEST_ROWS:
        raise DataError(f"{len(rows)} rows hold a value, and a density needs {FEWEST_ROWS}. Give more rows.")
    affordable = min(_MOST_ROWS, _MOST_CELLS // len(names))
    sample = sample_of(
        variables, table.take(rng.permutation(rows)[:affordable]), rng, conditions, spread=bandwidth is None
    )
    folds = _folds(sample, rng)

    fits, widths = {}, {}
    with threadpool_limits(1):  # The matrices are thin, so further threads mostly wait.
        ladder: Sequence[int] = (1,) if method == "kernel" and not _has_blanks(sample) else _LADDER
        ladder = ladder if components is None else (1, components)
        tried = _mixtures(sample, folds, ladder, int(_SEARCH_SHARE * affordable), rng)
        fits["mixture"] = mixture = tried[-1] if components else _simplest(tried, sample, folds)
        if method != "mixture":
            fixed = None if bandwidth is None else _widths(bandwidth, variables)
            fits["kernel"], bandwidths = _kernels(sample, folds, mixture.components, fixed, rng)
        compared = {name: fit.held_out for name, fit in fits.items() if method in ("auto", name)}
        if method == "auto":
            gain = _mean(compared["kernel"] - compared["mixture"], sample, folds)
            # A bandwidth that was tuned on the rows gains about one nat among them by chance.
            method = "kernel" if gain.low > _KERNEL_MARGIN + len(variables) / len(sample) else "mixture"
        chosen = fits[method].components
        if method == "mixture":
            chosen = fit_mixed(sample, chosen, rng, rounds=20)
    used = len(chosen) - 1 if method == "kernel" else len(sample)
    if method == "kernel":
        pairs = zip(variables, bandwidths.widths.tolist(), strict=True)
        widths = {own.column.name: width * unit for own, width in pairs if (unit := unit_of(own))}
        message = f"A kernel density is its rows: the saved file holds {used:,} of them. A mixture holds none."
        findings.append(Finding("holds_rows", (), message))
    if used < len(rows):
        findings.append(Finding("sampled", (), f"Fitted to a random {used:,} of the {len(rows):,} rows."))
    if method == "mixture" and len(chosen) <= (components or 0):
        message = f"The distinct rows allow only {len(chosen) - 1} of the {components} components."
        findings.append(Finding("fewer_components", (), message))
    shown = table.take(spread_rows(len(table), _MOST_ROWS))
    return Density(
        variables=tuple(variables),
        constants=tuple(fit_variable(table.values[name], table.columns[name], rng) for name in constants),
        order=tuple(name for name in table.columns if name in {*names, *constants}),
        given=tuple(name for name in names if name in conditions),
        method=method,
        components=chosen,
        bandwidth=widths,
        rows=len(rows),
        compared={
            name: _mean(logs, sample, folds) for name, logs in (compared | {"baseline": tried[0].held_out}).items()
        },
        beats_baseline=_mean(compared[method] - tried[0].held_out, sample, folds).low > 0,
        profiles=tuple(profile_of(own, shown.values[own.column.name]) for own in variables),
        findings=(*findings, *variable_findings(variables, table)),
    )


def _method(method: str, components: int | None, bandwidth: object) -> str:
    method = check_method(method, METHODS)
    if components is not None:
        check_whole(components, "components", 1, MOST_COMPONENTS)
    implied = {name for name, setting in (("mixture", components), ("kernel", bandwidth)) if setting is not None}
    if len(asked := ({method} | implied) - {"auto"}) > 1:
        raise LearnloopError("components is for a mixture, and bandwidth for kernels. Choose one method.")
    return asked.pop() if asked else method


def _columns(
    table: Table, columns: Iterable[str] | None, given: set[str], ignore: Iterable[str], keep: Iterable[str]
) -> tuple[list[str], list[str], list[Finding]]:
    """Return the columns to model, those that are constant, and why others were left out."""
    named = named_columns(table, columns, "describe")
    offered = ((named | given) if named else set(table.columns)) - named_columns(table, ignore, "ignore")
    if len(offered) > MOST_COLUMNS:
        raise DataError(f"There are {len(offered):,} columns, and the limit is {MOST_COLUMNS:,}. Name or reduce them.")
    prose = [name for name, column in table.columns.items() if name in offered and column.kind == "text"]
    if prose and len(prose) == len(offered):
        raise DataError(f"Only free text is left: {listing(prose)}. To model it, use a language model.")
    left_out = [name for name in table.columns if name not in offered or name in prose]
    chosen, noticed = choose_inputs(table, left_out, named | given | named_columns(table, keep, "keep"))
    names = [column.name for column in chosen]
    if lost := given - set(names):
        raise DataError(f"Cannot condition on {listing(sorted(lost))}: it is ignored, constant or text. Name another.")
    if given == set(names):
        raise DataError("Every column is given, which leaves none to describe. Condition on fewer.")
    findings = [own for own in (*table.findings, *noticed) if not own.columns or offered & set(own.columns)]
    if prose:
        findings.append(Finding("text", tuple(prose), f"Left out {listing(prose)}: free text has no density."))
    constant = [name for own in findings if own.kind == "constant" for name in own.columns]
    return names, [name for name in constant if not blanks(table.values[name][:1], table.columns[name])[0]], findings


def _has_blanks(sample: Sample) -> bool:
    return bool((np.isnan(sample.cells.numbers) & (sample.cells.codes < 0)).any())


def _folds(sample: Sample, rng: np.random.Generator) -> list[Bools]:
    fold = rng.permutation(sample.units.max() + 1)[sample.units] % _FOLDS
    small = len(sample) < _ROWS_FOR_ONE_FOLD and sample.cells.codes.size < _CELLS_FOR_ONE_FOLD
    return [fold == index for index in np.unique(fold)[: _FOLDS if small else 1]]


def _mean(logs: Floats, sample: Sample, folds: list[Bools]) -> Estimate:
    return mean_estimate(logs, units=np.concatenate([sample.units[fold] for fold in folds]))


def _held_out(fitted: Sequence[DensityComponents], sample: Sample, folds: list[Bools]) -> Floats:
    pairs = zip(fitted, folds, strict=True)
    return np.concatenate(
        [own.log_density(sample.cells[fold], sample.given) + sample.factors[fold] for own, fold in pairs]
    )


def _mixtures(
    sample: Sample, folds: list[Bools], ladder: Sequence[int], most: int, rng: np.random.Generator
) -> list[_Fit]:
    """Fit more and more components, until two steps in a row bring nothing."""
    fits: list[_Fit] = []
    for count in ladder:
        fitted = [fit_mixed(sample[~fold][:most], count, rng) for fold in folds]
        fits.append(_Fit(fitted[0], _held_out(fitted, sample, folds)))
        if np.argmax([fit.held_out.mean() for fit in fits]) < len(fits) - 2:
            break
    return fits


def _simplest(fits: list[_Fit], sample: Sample, folds: list[Bools]) -> _Fit:
    """Return the first fit within about one standard error of the best."""
    best = max(fits, key=lambda fit: fit.held_out.mean())
    losses = (_mean(best.held_out - fit.held_out, sample, folds) for fit in fits)
    return next(fit for fit, loss in zip(fits, losses, strict=True) if loss.value + loss.low <= 0)


def _kernels(
    sample: Sample, folds: list[Bools], filler: DensityComponents, fixed: Floats | None, rng: np.random.Generator
) -> tuple[_Fit, Bandwidths]:
    most = min(MOST_KERNELS, _MOST_KERNEL_LEVELS // (1 + sum(map(len, sample.shares))))
    parts = [sample[:most], *(sample[~fold][:most] for fold in folds)]
    centres = [completed(filler, part.cells, rng) for part in parts]
    tuned = 1 if len(folds) == 1 else 0  # With rows to spare, the held-out ones have no say.
    bandwidths = cross_validated(parts[tuned], centres[tuned])
    if fixed is not None:
        bandwidths = replace(bandwidths, widths=np.where(np.isnan(fixed), bandwidths.widths, fixed), textbook=True)
    final, *fitted = (kernel_density(part, own, bandwidths) for part, own in zip(parts, centres, strict=True))
    fitted = [recentred(kernels, own, bandwidths) for kernels, own in zip(fitted, centres[1:], strict=True)]
    return _Fit(final, _held_out(fitted, sample, folds)), bandwidths


def _widths(bandwidth: float | Mapping[str, float], variables: Sequence[Variable]) -> Floats:
    """Return the user's bandwidths on the model's scale, and NaN where there is none."""
    measured = [own.column.name for own in variables if isinstance(own, MeasuredVariable) and own.warp]
    widths = np.full(len(variables), np.nan)
    for name, width in (bandwidth if isinstance(bandwidth, Mapping) else dict.fromkeys(measured, bandwidth)).items():
        unit = unit_of(variables[at := place_of(name, variables)])
        if not unit or not isinstance(width, Real) or not 1e-6 * unit <= float(width) <= 1e6 * unit:
            raise LearnloopError(
                f"The bandwidth of {name!r} is {width!r}. Give a width above 0, for a column of numbers."
            )
        widths[at] = width / unit
    return widths
