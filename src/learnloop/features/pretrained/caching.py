"""Keeping embeddings in a file, so that a later run on the same cells need not work them out again."""

import zlib
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from learnloop.arrays import Array
from learnloop.atomic import replacing
from learnloop.features.pretrained.backbone import Backbone


def embed_through(cache: Path, backbone: Backbone, column: str, cells: Sequence[str | None]) -> None:
    """Have the backbone remember these cells' vectors: those in the cache, and the rest, which are added to it."""
    inputs = {_digest(backbone.key(cell)): cell for cell in cells if cell and cell.strip()}
    # The name is of the weights and settings, since a folder or a hub's name may come to hold others.
    name = f"{_digest((zlib.crc32(backbone.graph.onnx), backbone.__getstate__(), column)):x}"
    arrays = _read(cache)
    kept = dict(zip(arrays.get(f"{name}-inputs", ()), arrays.get(f"{name}-vectors", ()), strict=True))
    backbone.remember({cell: kept[digest] for digest, cell in inputs.items() if digest in kept})
    if inputs.keys() - kept.keys():
        arrays[f"{name}-inputs"] = np.array(list(inputs), np.uint64)
        arrays[f"{name}-vectors"] = Backbone.embed(backbone, list(inputs.values()))  # The caller tells of bad files.
        with replacing(cache) as file:
            np.savez(file, allow_pickle=False, **arrays)


def _digest(value: object) -> int:
    return int.from_bytes(blake2b(ascii(value).encode(), digest_size=8).digest())


def _read(cache: Path) -> dict[str, Array]:
    try:
        with cache.open("rb") as file:
            return dict(np.lib.npyio.NpzFile(file))
    except (OSError, ValueError, BadZipFile):  # It is absent or damaged, and only time is lost.
        return {}
