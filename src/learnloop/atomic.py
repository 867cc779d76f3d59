"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from learnloop.arguments import check_path
from learnloop.errors import LearnloopError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block ends without an error."""
    final = check_path(path).resolve()
    if final.exists() and not final.is_file():
        raise LearnloopError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    draft = final.with_name(f".learnloop-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise LearnloopError(
            f"Cannot write {path}: {error.strerror or error}. Choose a folder that exists, is yours and has room."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()
