"""What to serve, and to whom."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from learnloop.data.options import GUESS, ReadOptions
from learnloop.decisions.goal import Goal


@dataclass(frozen=True)
class Settings:
    """The options of `learnloop serve`. With no `journal`, it is beside the model."""

    model: Path
    journal: Path | None = None
    goal: Goal = field(default_factory=Goal)
    reference: Path | None = None
    reading: ReadOptions = GUESS  # Of `reference`.
    token: str | None = field(default=None, repr=False)
    most_rows: int = 10_000
    most_bytes: int = 10_000_000

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    @classmethod
    def from_json(cls, text: str) -> Self:
        given = json.loads(text)
        reading = given["reading"]
        reading["missing"] = tuple(word if isinstance(word, str) else tuple(word) for word in reading["missing"])
        paths = {name: given[name] and Path(given[name]) for name in ("model", "journal", "reference")}
        return cls(**given | paths | {"goal": Goal(**given["goal"]), "reading": ReadOptions(**reading)})
