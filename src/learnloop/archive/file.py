"""Writing and opening the zip. docs/model-file.md describes the format."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Container
from functools import cache
from pathlib import Path
from typing import Any

from learnloop.archive.codec import decode, encode
from learnloop.arguments import check_path
from learnloop.atomic import replacing
from learnloop.errors import LearnloopError, ModelFileError

FORMAT_VERSION = 1
MOST_UNPACKED_BYTES = 8 << 30


def write_archive(value: object, path: str | os.PathLike[str]) -> None:
    """Save any frozen value. The same value always gives the same bytes."""
    check_replaceable(path)
    parts: dict[str, bytes] = {}
    content = encode(value, parts)
    manifest = {"format": "learnloop", "version": FORMAT_VERSION, "kind": content.pop("$"), **content}
    parts = {"manifest.json": json.dumps(manifest, allow_nan=False).encode(), **parts}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, part in parts.items():
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED, compresslevel=1)


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """A slip such as `-o customers.csv` must not cost the user their data."""
    if os.path.isfile(old := check_path(path)) and old.stat().st_size and not is_archive(old):
        raise LearnloopError(f"The model would replace {path}, which is not a model. Name a file ending in .model.")


def read_archive(path: str | os.PathLike[str], kinds: Container[str], prepare: Callable[[str], object]) -> Any:
    """Open a saved value. `prepare` is told its kind first, so that it can import the classes needed."""
    try:
        with check_path(path).open("rb") as file:
            if file.read(2) != b"PK":
                raise _foreign(path)
            with zipfile.ZipFile(file) as archive:
                manifest = _manifest(archive, path)
                if manifest.pop("version") > FORMAT_VERSION or manifest["kind"] not in kinds:
                    raise ModelFileError(f"{path} was saved by a newer learnloop. Upgrade learnloop to open it.")
                prepare(kind := manifest.pop("kind"))
                return decode({"$": kind, **manifest}, cache(archive.read))
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise ModelFileError(f"Cannot open the model {path}: {error.strerror}. Check the path.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(f"{path} is cut short or damaged. Copy it again, or learn the model again.") from error


def is_archive(path: Path) -> bool:
    """Say whether a file is meant as a saved result, by its name or its contents. It may still be damaged."""
    if path.suffix == ".model":
        return True
    try:
        if not (file := path.expanduser()).is_file():  # Opening a pipe would use it up.
            return False
        with zipfile.ZipFile(file) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _manifest(archive: zipfile.ZipFile, path: object) -> dict[str, Any]:
    if "manifest.json" not in archive.namelist():
        raise _foreign(path)
    if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
        raise ModelFileError(f"{path} unpacks to over {MOST_UNPACKED_BYTES >> 30} GiB, the limit for a model file.")
    manifest = json.loads(archive.read("manifest.json"))
    if not isinstance(manifest, dict) or manifest.pop("format", None) != "learnloop":
        raise _foreign(path)
    return manifest


def _foreign(path: object) -> ModelFileError:
    return ModelFileError(f"{path} is not a learnloop model. Name a file made by `learnloop learn` or `model.save`.")
