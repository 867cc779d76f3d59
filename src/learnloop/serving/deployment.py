"""The model in service, kept in step with its file."""

import hashlib
import logging
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from learnloop.archive.file import write_archive
from learnloop.errors import LearnloopError, ModelFileError
from learnloop.journal.database import JournalError
from learnloop.journal.journal import Journal, journal_path
from learnloop.loading import load
from learnloop.serving.following import Follower
from learnloop.serving.kinds import served
from learnloop.serving.samples import sample_row
from learnloop.serving.served import Learning, Row, Served
from learnloop.serving.settings import Settings

log = logging.getLogger("learnloop.serving")


@dataclass(frozen=True)
class Release:
    """`version` is the start of the file's SHA-256. A request uses one release from start to end."""

    served: Served
    version: str
    kind: str
    since: float
    follower: Follower | None  # If it learns from feedback.


class Deployment:
    """Any thread may read `current`. Call the methods from one at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._path = settings, settings.model.expanduser()
        self._tried = self._loaded = self._stamps()
        self.current, self.refused = self._load(), ""
        self.journal = Journal(settings.journal or journal_path(settings.model), create=True)
        try:
            self._admit(self.current)
        except BaseException:
            self.journal.close()
            raise

    def refresh(self) -> None:
        """Take up a changed model or costs file, or else say in `refused` why not. Requests carry on meanwhile."""
        if (stamps := self._stamps()) == self._tried:
            return
        self._tried = stamps
        try:
            release = self._load()
            if self._stamps() != stamps:  # The version might be of one file, and the model of the next.
                return
            for entry in self.journal.latest(1):
                if (fault := _fault(release, entry.inputs)) and not _fault(self.current, entry.inputs):
                    raise LearnloopError(f"It would refuse the rows that callers send. {fault}")
            self._admit(release)
        except Exception as error:  # Whatever is wrong with the new file, the old model still works.
            self.refused = f"Refused the new file, and kept serving version {self.current.version}: {error}"
            log.warning(self.refused)
        else:
            self.current, self.refused, self._loaded = release, "", stamps
            log.info("Now serving version %s.", release.version)

    def follow(self) -> None:
        """Teach a learner the labels that other workers have taken."""
        if follower := self.current.follower:
            with suppress(JournalError):  # Every request is reporting that.
                follower.follow(self.journal)

    def checkpoint(self) -> None:
        """Save what a learner has learned, unless someone has put another model in its place."""
        if (follower := self.current.follower) is None:
            return
        final = self._path.resolve()
        draft = final.with_name(f".{final.name}.{os.getpid()}.part")
        try:
            follower.follow(self.journal)
            if follower.unsaved and self._stamps()[0] == self._loaded[0]:
                write_archive(follower.snapshot(), draft)
                if self._stamps()[0] == self._loaded[0]:  # Writing is slow, so a new model may have come meanwhile.
                    shutil.copymode(final, draft)
                    draft.replace(final)
        except (LearnloopError, OSError) as error:
            log.warning("The learner was not saved, but the journal has its labels: %s", error)
        finally:
            with suppress(OSError):
                draft.unlink()

    def _load(self) -> Release:
        settings, model = self._settings, load(self._path)
        with self._path.open("rb") as file:
            version = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        own = served(model, settings.goal, settings.reference, settings.reading)
        follower = own.follower if isinstance(own, Learning) else None
        release = Release(own, version, type(model).__name__, time.time(), follower)
        # A first answer opens the graph, which is slow and may show it to be damaged.
        if isinstance(fault := _fault(release, sample_row(own.interface)), ModelFileError):
            raise fault
        return release

    def _admit(self, release: Release) -> None:
        self.journal.dedicate(release.served.interface.target)
        if release.follower:
            release.follower.follow(self.journal)

    def _stamps(self) -> list[tuple[int, ...]]:
        costs = self._settings.goal.costs
        return [_stamp(self._path), *([_stamp(Path(costs))] if isinstance(costs, str | os.PathLike) else [])]


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.expanduser().stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _fault(release: Release, row: Row) -> LearnloopError | None:
    try:
        release.served.answer([row])
    except LearnloopError as error:
        return error
    return None
