"""Columns that name picture files, and folders of pictures as tables."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl

PICTURE, LABEL = "picture", "label"  # The columns of a folder.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")  # Pillow hands some others to outside programs.

# It has phones' HEIC too, so that those files are named as unreadable rather than passed over.
_SUFFIX = r"(?i)\.(jpe?g|jfif|png|webp|gif|bmp|tiff?|avif|hei[cf])$"
_SPLIT = r"(?i)(train(ing)?|val(id(ation)?)?|dev|test(ing)?)([ _-]?(set|data))?"


def is_picture(name: str) -> bool:
    return re.search(_SUFFIX, name) is not None


def holds_pictures(cells: pl.Series) -> bool:
    if cells.dtype not in (pl.String, pl.Categorical) or not len(names := cells.drop_nulls().head(200)):
        return False
    return 2 * names.cast(pl.String).str.contains(_SUFFIX).sum() > len(names)


def located(cells: pl.Series, tables: Sequence[Path]) -> pl.Series:
    """Return paths that open from the working folder. One in a table's file is taken from that file's folder."""
    folders = list(
        dict.fromkeys(str(table.parent) for table in tables if not (table.is_dir() or is_picture(table.name)))
    )

    def find(name: str) -> str:
        spellings = dict.fromkeys([os.path.expanduser(name), name.replace("\\", "/")])
        tried = (os.path.join(folder, own) for folder in (*folders, "") for own in spellings)
        return next(filter(os.path.isfile, tried), name)

    found = {name: find(name.strip()) for name in cells.drop_nulls().unique()}
    return pl.Series(cells.name, [found.get(name) for name in cells], pl.String)


def first_copies(paths: pl.Series) -> pl.Series:
    """Return the paths with each file that repeats an earlier one's bytes named as that one."""
    by_size = defaultdict(list)
    for path in paths.drop_nulls().unique(maintain_order=True):
        if os.path.isfile(path) and os.access(path, os.R_OK):
            by_size[os.path.getsize(path)].append(path)
    firsts: dict[bytes, str] = {}
    copied = {
        path: firsts.setdefault(hashlib.sha256(Path(path).read_bytes()).digest(), path)
        for alike in by_size.values()
        if len(alike) > 1
        for path in alike
    }
    return pl.Series(paths.name, [copied.get(path, path) for path in paths], pl.String)


def pictures_at(path: Path, expected: Collection[str]) -> pl.DataFrame:
    """Return the pictures under a folder, or one picture if a model that learned from a folder `expected` them."""
    path = path.expanduser()
    if PICTURE in expected and is_picture(path.name):
        return pl.DataFrame({PICTURE: [str(path)], LABEL: [None]}, {PICTURE: pl.String, LABEL: pl.String})
    return folder_of_pictures(path)


def folder_of_pictures(folder: Path) -> pl.DataFrame:
    """Return each `picture` under a folder that is not hidden, with the subfolder that it is in as its `label`."""
    paths, places = [], []
    for place, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        own = [os.path.join(place, name) for name in sorted(files) if is_picture(name) and not name.startswith(".")]
        paths += own
        places += [Path(place).relative_to(folder).parts] * len(own)
    # Published sets have their classes within folders such as train and test.
    depth = int(all(re.fullmatch(_SPLIT, parts[0]) for parts in places if parts) and any(own[1:] for own in places))
    labels = [parts[depth] if len(parts) > depth else None for parts in places]
    return pl.DataFrame({PICTURE: paths, LABEL: labels}, {PICTURE: pl.String, LABEL: pl.String})
