"""Giving a table's columns the pretrained models that the user asked for."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from learnloop.arrays import Ints
from learnloop.data.columns import Column
from learnloop.data.pictures import first_copies, holds_pictures, located
from learnloop.data.plain import blanks, plain
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.features.pretrained.backbone import Backbone
from learnloop.features.pretrained.caching import embed_through
from learnloop.features.pretrained.fetching import FOR_PICTURES, FOR_TEXT, fetch
from learnloop.features.pretrained.pictures import PictureBackbone, unreadable_message
from learnloop.features.usable import named_columns
from learnloop.findings import Finding
from learnloop.wording import listing

Named: TypeAlias = bool | str | os.PathLike[str] | Backbone
# True for the usual models, one model for every column that it suits, or either of those by column.
Pretrained: TypeAlias = Named | Mapping[str, Named] | None


def with_pretrained(
    table: Table,
    pretrained: Pretrained,
    ignored: Collection[str] = (),
    target: str | Sequence[str] = (),
    cache: Path | None = None,
) -> Table:
    """Return the table with a backbone for each chosen column, having embedded the rows that have any `target`.

    A `cache` is a file that keeps the embeddings from one run to the next.
    """
    if not pretrained:
        return table
    if not isinstance(pretrained, bool | str | os.PathLike | Backbone | Mapping):
        raise LearnloopError(f"`pretrained` is {pretrained!r}. Give True, a model's name, or a dict of them by column.")
    targets = named_columns(table, target, "predict")
    chosen: dict[str, Named]
    if isinstance(pretrained, Mapping):
        chosen = {table.find(name, "column to embed"): own for name, own in pretrained.items() if own}
    else:
        offered = [name for name in table.columns if name not in {*ignored, *targets}]
        suited = [name for name in offered if table.columns[name].kind == "text" or holds_pictures(table.values[name])]
        if not suited:
            raise DataError(
                "A pretrained model reads free text or paths of pictures, and no column holds either. "
                "Name the column, as in pretrained={'title': True} or --pretrained title=auto."
            )
        chosen = dict.fromkeys(suited, pretrained)
    fetched: dict[Named, Backbone] = {}
    backbones = {}
    for name, wanted in chosen.items():
        if table.columns[name].kind not in ("text", "category"):
            raise DataError(f"{name!r} holds no text to embed. Name a column of text, or of paths of pictures.")
        of_pictures = holds_pictures(table.values[name])
        wanted = (FOR_PICTURES if of_pictures else FOR_TEXT) if wanted is True else wanted
        if not isinstance(backbone := wanted, Backbone):
            backbone = fetched[wanted] = fetched.get(wanted) or fetch(str(wanted))
        if isinstance(backbone, PictureBackbone) == of_pictures or isinstance(pretrained, Mapping):
            backbones[name] = backbone
    if not backbones:
        raise DataError(f"{pretrained!r} does not read what {listing(chosen)} holds. Set pretrained to True (auto).")
    blank = np.all([blanks(table.values[name], table.columns[name]) for name in targets], axis=0)
    rows = np.flatnonzero(~blank) if targets and not blank.all() else np.arange(len(table))
    for name, backbone in backbones.items():
        table = _attached(table, table.columns[name], backbone, rows, cache)
    return table


def _attached(table: Table, column: Column, backbone: Backbone, rows: Ints, cache: Path | None) -> Table:
    name, values = column.name, plain(table.values[column.name], column)
    message = f"Embedded {name!r} with the pretrained {backbone.name}, which the result holds a copy of."
    findings = [Finding("pretrained", (name,), message)]
    if isinstance(backbone, PictureBackbone):
        # As typed, since reading a category merges the spellings that differ in case.
        column = Column(name, "category", cased=True, verbatim=True, pictures=True)
        values = located(plain(table.cells.get_column(name), column), table.origin.paths)
    else:
        column = replace(column, kind="text", embedded=True)
    if cache:
        embed_through(cache, backbone, name, values[rows].to_list())
    if isinstance(backbone, PictureBackbone):
        values, noticed = _distinct_pictures(values, name, backbone, rows)
        findings += noticed
    if np.isnan(backbone.embed(values[rows].to_list())[:, 0]).all():
        raise DataError(
            f"{backbone.name} could read nothing in {name!r}, which starts {listing(table.values[name].head(2))}. "
            "A picture's path is taken from the table's folder, or else from the working one."
        )
    return replace(
        table,
        values=table.values | {name: values},
        columns=table.columns | {name: column},
        findings=(*table.findings, *findings),
        backbones={**table.backbones, name: backbone},
    )


def _distinct_pictures(
    paths: pl.Series, name: str, backbone: PictureBackbone, rows: Ints
) -> tuple[pl.Series, list[Finding]]:
    """Blank the files that give no picture, and give copies one path, so that they are not on both sides of a split."""
    findings = []
    if unreadable := backbone.unreadable(paths[rows].to_list()):
        paths = paths.set(paths.is_in(unreadable).fill_null(False), None)
        findings.append(Finding("unreadable", (name,), unreadable_message(unreadable)))
    firsts = first_copies(paths)
    if len(copies := paths.filter(firsts != paths).unique(maintain_order=True)):
        message = f"Took {len(copies):,} files for the pictures that they are exact copies of: {listing(copies, 3)}."
        findings.append(Finding("copied_pictures", (name,), message))
    return firsts, findings
