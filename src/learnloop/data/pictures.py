"""Columns that name picture files, and folders of pictures as tables."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")  # Pillow hands some others to outside programs.

# It has phones' HEIC too, so that those files are named as unreadable rather than passed over.
_SUFFIX = r"(?i)\.(jpe?g|jfif|png|webp|gif|bmp|tiff?|avif|hei[cf])$"


def is_picture(name: str) -> bool:
    return re.search(_SUFFIX, name) is not None


def holds_pictures(cells: pl.Series) -> bool:
    if cells.dtype not in (pl.String, pl.Categorical) or not len(names := cells.drop_nulls().head(200)):
        return False
    return 2 * names.cast(pl.String).str.contains(_SUFFIX).sum() > len(names)


def located(cells: pl.Series, tables: Sequence[Path]) -> pl.Series:
    """Return paths that open from the working folder. One in a table's file is taken from that file's folder."""
    folders = list(dict.fromkeys(table.parent for table in tables if not table.is_dir()))

    def find(name: str) -> str:
        spellings = dict.fromkeys([os.path.expanduser(name), name.replace("\\", "/")])
        tried = (os.path.join(folder, own) for folder in (*folders, "") for own in spellings)
        return next(filter(os.path.isfile, tried), name)

    found = {name: find(name.strip()) for name in cells.drop_nulls().unique()}
    return pl.Series(cells.name, [found.get(name) for name in cells], pl.String)


def folder_of_pictures(folder: Path) -> pl.DataFrame:
    """Return each `picture` under a folder that is not hidden, with the subfolder that it is in as its `label`."""
    rows = []
    for place, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        label = next(iter(Path(place).relative_to(folder).parts), None)
        rows += [(os.path.join(place, f), label) for f in sorted(files) if is_picture(f) and not f.startswith(".")]
    return pl.DataFrame(rows, {"picture": pl.String, "label": pl.String}, orient="row")
