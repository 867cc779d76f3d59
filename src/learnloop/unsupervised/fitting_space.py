"""Finding the scales, levels and topics of a table's columns."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from learnloop.arrays import Floats, directions
from learnloop.data.columns import Column
from learnloop.data.plain import MEASURED, to_numbers
from learnloop.data.summaries import spread_rows
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.findings import Finding
from learnloop.models.geometry import weighted_rows
from learnloop.models.pca import principal_components
from learnloop.unsupervised.inputs import choose_inputs, common_levels, without_scattered
from learnloop.unsupervised.levels import Levels
from learnloop.unsupervised.space import (
    Coordinate,
    LevelsPart,
    NumbersPart,
    Part,
    PretrainedPart,
    Space,
    TopicsPart,
    words,
)
from learnloop.wording import listing, suggestion

SCALES = ("auto", "each", "together")

_FEWEST_IN_A_FAMILY = 8
_TOPICS, _EMBEDDED = 16, 32
_MOST_TEXTS = 20_000
_MOST_WORDS = 10_000
_TEXT_VARIANCE = 2.0  # A text counts for as much as two numbers.


def fit_space(
    table: Table,
    *,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    scale: str = "auto",
) -> Space:
    """Fit the space of a table's rows.

    `scale` is "each" to standardise every number, or "together" for numbers that share a unit. "auto" scales together
    only families such as pixels. Text that has no pretrained model in `table.backbones` gets its topics.
    """
    if scale not in SCALES:
        raise LearnloopError(f"There is no scale {scale!r}. {suggestion(str(scale), SCALES)}")
    columns, findings = choose_inputs(table, ignore, keep)
    measured = tuple(column for column in columns if column.kind in MEASURED)
    others = {column: _part(table, column) for column in columns if column not in measured}
    columns, findings = without_scattered(columns, [own for own, part in others.items() if not part], findings)
    parts = [_numbers(table, measured, scale, findings)] if measured else []
    return Space(tuple(columns), (*parts, *filter(None, others.values())), (*table.findings, *findings))


def _part(table: Table, column: Column) -> Part | None:
    if column.name in table.backbones:
        return _pretrained(table, column)
    if column.kind == "text":
        return _topics(table, column)
    levels = common_levels(table, column)
    return LevelsPart(Levels(column, tuple(name.strip() for name in levels if name)), None in levels)


def _numbers(table: Table, columns: tuple[Column, ...], scale: str, findings: list[Finding]) -> NumbersPart:
    numbers = {column.name: to_numbers(table.values[column.name], column) for column in columns}
    coordinates = {name: _standardised(name, values) for name, values in numbers.items()}
    flags = {name: ends for name, values in numbers.items() if (ends := _two_values(values))}
    amounts = {name: values for name, values in numbers.items() if table.columns[name].kind == "number"}
    families = _families(amounts) if scale == "auto" else [list(amounts)] if scale == "together" else []
    families = [family for family in families if set(family) - set(flags)]
    shared: dict[str, float] = {}
    for family in families:
        shared |= dict.fromkeys(family, float(np.sqrt(np.mean([coordinates[name].unit ** 2 for name in family]))))
        if scale == "auto":
            message = (
                f"{len(family):,} columns from {family[0]!r} to {family[-1]!r} seem to share a unit, so they were "
                "scaled together. To standardise each one, set scale to 'each'."
            )
            findings.append(Finding("common_unit", tuple(family), message))
            flags = {name: ends for name, ends in flags.items() if name not in family}
    for name, (low, high) in flags.items():
        # The two values lie as far apart as two levels of a category. Standardised, a rare one would be very far out.
        coordinates[name] = replace(coordinates[name], kind="flag", unit=(high - low) / 2**0.5, values=(low, high))
    if gappy := [name for name, values in numbers.items() if np.isnan(values).any()]:
        message = f"Blanks in {listing(gappy)} were filled with what each row's other columns suggest."
        findings.append(Finding("blanks", tuple(gappy), message))
    return NumbersPart(
        columns, tuple(replace(own, unit=shared.get(name, own.unit)) for name, own in coordinates.items())
    )


def _standardised(name: str, values: Floats) -> Coordinate:
    """Centred on the median, the ordinary values keep their digits beside a wild one."""
    known = values[~np.isnan(values)]
    median = float(np.median(known))
    deviation = float(np.where(np.isnan(values), median, values).std()) or 1.0
    return Coordinate(name, "number", origin=median, unit=deviation, whole=bool((known == known.round()).all()))


def _two_values(values: Floats) -> tuple[float, ...]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return () if ((low < values) & (values < high)).any() else (low, high)


def _families(amounts: Mapping[str, Floats]) -> list[list[str]]:
    """Return the sets of columns that are numbered alike and mostly fill one range, as pixels and ratings do."""
    by_stem: dict[str, list[str]] = {}
    for name in amounts:
        by_stem.setdefault(re.sub(r"\d+", "#", name), []).append(name)
    families = []
    for names in by_stem.values():
        if len(names) >= _FEWEST_IN_A_FAMILY:
            low, high = np.array([(np.nanmin(amounts[name]), np.nanmax(amounts[name])) for name in names]).T
            if np.mean(high - low >= 0.9 * (high.max() - low.min())) >= 0.5 and _alike(amounts, names):
                families.append(names)
    return families


def _alike(amounts: Mapping[str, Floats], names: list[str]) -> bool:
    """Say whether the columns end at one bound. Unrelated ones of like range, such as standard scores, do not."""
    return np.unique([np.nanmin(amounts[name]) for name in names], return_counts=True)[1].max() >= len(names) / 2


def _pretrained(table: Table, column: Column) -> Part | None:
    backbone, cells = table.backbones[column.name], table.values[column.name][spread_rows(len(table), _MOST_TEXTS)]
    vectors = directions(backbone.embed(cells.to_list()))
    vectors = vectors[~np.isnan(vectors[:, 0])]
    if (variance := vectors.var(axis=0).sum()) < 1e-10:
        return None
    pca = principal_components(vectors, _EMBEDDED)
    pca = pca.first(int((pca.shares > 1e-4 * pca.shares[0]).sum()))
    coordinates = tuple(
        Coordinate(column.name, "embedding", f"component {index + 1}") for index in range(len(pca.axes))
    )
    stretch = np.sqrt(_TEXT_VARIANCE / (variance * pca.shares.sum()))
    return PretrainedPart(column, coordinates, backbone, pca.centre, pca.axes.T * stretch)


def _topics(table: Table, column: Column) -> Part | None:
    from sklearn.utils.extmath import randomized_svd

    tokens = words(table.take(spread_rows(len(table), _MOST_TEXTS)), column)
    texts, (hashes, counts) = len(tokens.starts) - 1, np.unique(tokens.ids, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_WORDS]
    kept = np.sort(commonest[(counts[commonest] >= np.clip(texts // 20, 2, 5)) & (counts[commonest] < texts)])
    if len(kept) < 2:
        return None
    rarity = np.log(texts / counts[kept])
    weighted = weighted_rows(tokens.matrix()[:, hashes[kept]], rarity)
    axes = randomized_svd(weighted, min(_TOPICS, *weighted.shape), random_state=0)[2]
    coordinates = tuple(Coordinate(column.name, "embedding", f"topic {index + 1}") for index in range(len(axes)))
    vectors = (axes * rarity).T.astype(np.float32)
    part = TopicsPart(column, coordinates, hashes[kept], vectors, np.zeros(len(axes)), 1.0)
    mixes = part.directions(tokens)
    unit = float(np.sqrt(mixes.var(axis=0).sum() / _TEXT_VARIANCE))
    return replace(part, mean=mixes.mean(axis=0), unit=unit) if unit > 1e-6 else None
