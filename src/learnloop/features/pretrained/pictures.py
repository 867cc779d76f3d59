"""Picture files as the last hidden layer of a network that was trained to classify others."""

import os
import warnings
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from learnloop.arrays import Floats
from learnloop.data.pictures import FORMATS, is_picture
from learnloop.errors import LearnloopWarning, extra
from learnloop.features.pretrained.backbone import Backbone
from learnloop.frozen import frozen
from learnloop.models.graph import Graph
from learnloop.wording import counted, listing

if TYPE_CHECKING:
    from PIL.Image import Image

_LONGEST = 20  # Times the other side. The rest of a strip would only be resized to be cropped away.


@frozen
class PictureBackbone(Backbone):
    batch: ClassVar[int] = 4

    name: str
    width: int
    graph: Graph
    side: int  # Of the square that the network sees.
    resized: int  # The shorter side before that square is cut from the middle.
    interpolation: str
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    __repr__ = Backbone.__repr__

    def embed(self, cells: Sequence[str | None]) -> Floats:
        vectors = super().embed(cells)
        if names := self.unreadable(cells):
            warnings.warn(unreadable_message(names), LearnloopWarning, stacklevel=2)
        return vectors

    def unreadable(self, cells: Sequence[str | None]) -> list[str]:
        """Return the files that gave no picture."""
        paths = list(dict.fromkeys(cell for cell in cells if cell and is_picture(cell)))
        return [path for path, bad in zip(paths, np.isnan(super().embed(paths)[:, 0]), strict=True) if bad]

    def key(self, cell: str) -> Hashable:
        try:
            about = os.stat(cell)
        except (OSError, ValueError):
            return cell
        return about.st_dev, about.st_ino or cell, about.st_size, about.st_mtime_ns

    def _run(self, cells: Sequence[str]) -> Floats:
        squares = {place: square for place, cell in enumerate(cells) if (square := self._square(cell)) is not None}
        vectors = np.full((len(cells), self.width), np.nan, np.float32)
        if squares:
            vectors[list(squares)] = self.run_pixels(np.stack(list(squares.values())))
        return vectors

    def run_pixels(self, squares: Floats) -> Floats:
        pixels = ((squares / 255 - self.mean) / self.deviation).transpose(0, 3, 1, 2)
        return self.graph.run({self.graph.inputs[0]: np.ascontiguousarray(pixels, np.float32)})

    def _square(self, path: str) -> Floats | None:
        with extra("pretrained"):
            from PIL import Image

        try:
            if not os.path.isfile(path):
                return None
            with Image.open(path, formats=FORMATS) as opened:
                picture = as_seen(opened)
        except Exception:  # A decoder may raise anything at a damaged file.
            return None
        short = min(picture.size)
        picture = _middle(picture, *(min(length, _LONGEST * short) for length in picture.size))
        width, height = (int(self.resized * length / short) for length in picture.size)
        picture = picture.resize((width, height), Image.Resampling[self.interpolation.upper()])
        return np.asarray(_middle(picture, self.side, self.side))


def as_seen(picture: "Image") -> "Image":
    """Return a picture in RGB as a viewer shows it: upright, and with white behind whatever is transparent."""
    from PIL import Image, ImageOps

    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):  # Converting would clip these at 255, and leave a white square.
        levels = np.nan_to_num(np.asarray(picture, np.float32)).clip(0)
        # A file of 32 bits does not say what white is, and most hold the levels of a narrower one.
        usual = (1, 65_535) if picture.mode.startswith("I;16") else (1, 255, 65_535)
        white = next((level for level in usual if level >= levels.max()), levels.max())
        picture = Image.fromarray((levels / white * 255).round().astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")


def _middle(picture: "Image", width: int, height: int) -> "Image":
    left, top = round((picture.width - width) / 2), round((picture.height - height) / 2)
    return picture.crop((left, top, left + width, top + height))


def unreadable_message(paths: Sequence[str]) -> str:
    count = counted(len(paths), "picture")
    return (
        f"Could not read {count}, which counted as blank: {listing(paths, most=20)}. Check that each exists and opens."
    )
