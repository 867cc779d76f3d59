"""Choosing a table's columns and their scales."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.identifiers import named_as_id, names_rows
from learnloop.data.plain import MEASURED, blanks, to_numbers
from learnloop.data.summaries import FEWEST_ROWS_TO_NAME, spread_rows
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError, listing, suggestion
from learnloop.features.categories import OneHot
from learnloop.features.encoder import Encoder
from learnloop.features.featurizer import Featurizer, Inputs, featurize
from learnloop.features.plain import StandardScores, own_numbers, terms_of
from learnloop.features.usable import named_columns, usable_columns
from learnloop.findings import Finding
from learnloop.models.lowering import Builder
from learnloop.unsupervised.space import (
    Coordinate,
    Part,
    PlainPart,
    PretrainedPart,
    Space,
    TopicsPart,
    directions,
    words,
)

SCALES = ("auto", "each", "together")

_FEWEST_ROWS_OF_A_COUNTER = 20
_MOST_LEVELS = 32
_LEAST_LEVEL_SHARE = 0.004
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
    if len(table) < 2:
        raise DataError(
            f"The table has {'one row' if len(table) else 'no rows'}. Give one with a row for each example."
        )
    ignored, kept = named_columns(table, ignore, "ignore"), named_columns(table, keep, "keep")
    offered, findings = usable_columns(table, [name for name in table.columns if name not in ignored])
    identifiers = [name for name in offered if name not in kept and _is_identifier(table, name)]
    why = "it identifies rows and says nothing about them. To use it, name it in keep"
    findings += [Finding("identifier", (name,), f"Left out {name!r}: {why}.") for name in identifiers]
    columns = [table.columns[name] for name in offered if name not in identifiers]

    embedded = {own: _topics for own in columns if own.kind == "text"}
    embedded |= {own: _pretrained for own in columns if own.name in table.backbones}
    plain = _plain_part(table, [column for column in columns if column not in embedded], scale, findings)
    parts = tuple(filter(None, [plain, *(embedder(table, column) for column, embedder in embedded.items())]))
    used = {coordinate.column for part in parts for coordinate in part.coordinates}
    if scattered := [column.name for column in columns if column.name not in used]:
        message = f"Left out {listing(scattered)}: too few rows share a value or a word for it to make them alike."
        findings.append(Finding("scattered", tuple(scattered), message))
    if not parts:
        reasons = "".join(f" {finding}" for finding in findings[:3])
        raise DataError(f"No column is left that tells the rows apart.{reasons} Add columns, or keep one.")
    return Space(tuple(column for column in columns if column.name in used), parts, (*table.findings, *findings))


def _is_identifier(table: Table, name: str) -> bool:
    cells, column = table.values[name], table.columns[name]
    if not named_as_id(name):
        return cells.count() >= _FEWEST_ROWS_OF_A_COUNTER and names_rows(cells, column)
    # With no target to show that it is useless, even an id that repeats would count as much as any measurement.
    coded = column.kind == "number" and cells.n_unique() > _MOST_LEVELS and not np.nansum(to_numbers(cells, column) % 1)
    return coded or column.kind == "text" or names_rows(cells, column)


def _plain_part(table: Table, columns: Sequence[Column], scale: str, findings: list[Finding]) -> PlainPart | None:
    numbers = {own.name: to_numbers(table.values[own.name], own) for own in columns if own.kind in MEASURED}
    # A number that is either one value or blank would be constant once its blanks were filled.
    columns = [own for own in columns if own.name not in numbers or _spans(numbers[own.name])]
    featurizer, inputs = featurize(table, tuple(columns))
    one_hot = _common_levels(featurizer, inputs)
    levelled = {featurizer.categories[index] for index in one_hot.columns}
    if len(useful := [own for own in columns if own.name in numbers or own in levelled]) < len(columns):
        return _plain_part(table, useful, scale, findings)
    if not columns:
        return None

    numbers = {own.name: numbers[own.name] for own in columns if own.name in numbers}
    flags = {name: ends for name, values in numbers.items() if (ends := _two_values(values))}
    amounts = {name: values for name, values in numbers.items() if table.columns[name].kind == "number"}
    families = _families(amounts) if scale == "auto" else [list(amounts)] if scale == "together" else []
    families = [family for family in families if set(family) - set(flags)]
    scores = _scores(inputs.numbers, own_numbers(featurizer), list(numbers), set(flags), families)
    for family in families if scale == "auto" else ():
        message = (
            f"{len(family):,} columns from {family[0]!r} to {family[-1]!r} seem to share a unit, so they were scaled "
            "together. To standardise each one, set scale to 'each'."
        )
        findings.append(Finding("common_unit", tuple(family), message))
        flags = {name: ends for name, ends in flags.items() if name not in family}
    if gappy := [name for name, values in numbers.items() if np.isnan(values).any()]:
        findings.append(Finding("blanks", tuple(gappy), f"Blanks in {listing(gappy)} were taken as the median."))

    coordinates = []
    for term in terms_of([scores], featurizer, table, inputs):
        whole = not np.nansum(numbers[term.column] % 1)
        ends = flags.get(term.column, ())
        coordinates.append(
            Coordinate(term.column, "flag" if ends else "number", None, term.origin, term.unit, ends, whole)
        )
    empty = [inputs.codes[blanks(table.values[own.name], own), at][:1] for at, own in enumerate(featurizer.categories)]
    for term, at, code in zip(
        terms_of([one_hot], featurizer, table, inputs), one_hot.columns, one_hot.levels, strict=True
    ):
        coordinates.append(Coordinate(term.column, "level", None if code in empty[at] else term.level))
    builder, encoder = Builder(), Encoder(tuple(step for step in (scores, one_hot) if step.width))
    return PlainPart(featurizer, builder.finish(encoder.lower(builder)), tuple(coordinates))


def _spans(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _two_values(values: Floats) -> tuple[float, ...]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return () if ((low < values) & (values < high)).any() else (low, high)


def _scores(
    matrix: Floats, places: Ints, names: list[str], flags: set[str], families: list[list[str]]
) -> StandardScores:
    scores = StandardScores.fit(matrix, places, np.ones(len(matrix)))
    deviation, index = scores.deviation.copy(), {name: place for place, name in enumerate(names)}
    for name in flags:
        # The two values lie as far apart as two levels of a category. Standardised, a rare one would be very far out.
        values = matrix[:, places[index[name]]].astype(np.float64)
        deviation[index[name]] = (np.nanmax(values) - np.nanmin(values)) / np.sqrt(2) or 1
    for family in families:
        members = [index[name] for name in family]
        deviation[members] = np.sqrt(np.mean(scores.deviation[members] ** 2))
    # Centred on the median, the ordinary values keep their digits beside a wild one.
    return replace(scores, mean=scores.median, deviation=deviation)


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


def _common_levels(featurizer: Featurizer, inputs: Inputs) -> OneHot:
    fewest = max(int(np.clip(len(inputs) // 10, 2, FEWEST_ROWS_TO_NAME)), _LEAST_LEVEL_SHARE * len(inputs))
    one_hot = OneHot([], [])
    for index in range(len(featurizer.categories)):
        counts = np.bincount(inputs.codes[:, index])
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        levels = commonest[(counts[commonest] >= fewest) & (counts[commonest] < len(inputs))].tolist()
        one_hot.columns.extend([index] * len(levels))
        one_hot.levels.extend(levels)
    return one_hot


def _pretrained(table: Table, column: Column) -> Part | None:
    backbone, cells = table.backbones[column.name], table.values[column.name][spread_rows(len(table), _MOST_TEXTS)]
    vectors = directions(backbone.embed(cells.to_list()))
    vectors = vectors[~np.isnan(vectors[:, 0])]
    mean = vectors.mean(axis=0)
    variances, axes = np.linalg.eigh((vectors - mean).T @ (vectors - mean) / len(vectors))
    if variances[-1] < 1e-10:
        return None
    kept = np.flatnonzero(variances > 1e-4 * variances[-1])[::-1][:_EMBEDDED]
    coordinates = tuple(Coordinate(column.name, "embedding", f"component {index + 1}") for index in range(len(kept)))
    return PretrainedPart(
        (column,), coordinates, backbone, mean, axes[:, kept] * np.sqrt(_TEXT_VARIANCE / variances[kept].sum())
    )


def _topics(table: Table, column: Column) -> Part | None:
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    tokens = words(table.take(spread_rows(len(table), _MOST_TEXTS)), column)
    texts, (hashes, counts) = len(tokens.starts) - 1, np.unique(tokens.ids, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_WORDS]
    kept = np.sort(commonest[(counts[commonest] >= np.clip(texts // 20, 2, 5)) & (counts[commonest] < texts)])
    if len(kept) < 2:
        return None
    rarity = np.log(texts / counts[kept])
    weighted = normalize(tokens.matrix()[:, hashes[kept]].multiply(rarity).tocsr())
    axes = randomized_svd(weighted, min(_TOPICS, *weighted.shape), random_state=0)[2]
    coordinates = tuple(Coordinate(column.name, "embedding", f"topic {index + 1}") for index in range(len(axes)))
    vectors = (axes * rarity).T.astype(np.float32)
    part = TopicsPart((column,), coordinates, hashes[kept], vectors, np.zeros(len(axes)), 1.0)
    directions = part.directions(tokens)
    unit = float(np.sqrt(directions.var(axis=0).sum() / _TEXT_VARIANCE))
    return replace(part, mean=directions.mean(axis=0), unit=unit) if unit > 1e-6 else None
