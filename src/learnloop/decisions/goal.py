"""From what the user asked for to the rule that decides."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from learnloop.data.target import Target
from learnloop.decisions.costs import Costs, Order
from learnloop.decisions.costs_file import CostsSource, class_index, read_costs
from learnloop.decisions.limits import Limit
from learnloop.decisions.threshold import Flagging, threshold_for
from learnloop.errors import LearnloopError
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.metrics import positive_class
from learnloop.uncertainty.belief import Believer
from learnloop.wording import listing

_WAYS = ("costs", "threshold", "precision", "recall", "top")


@dataclass(frozen=True)
class Goal:
    """The arguments of `Model.decide` of the same names. It is false if none was given."""

    costs: CostsSource | None = None
    threshold: float | None = None
    precision: float | None = None
    recall: float | None = None
    top: int | float | str | None = None
    positive: Any = None

    def __bool__(self) -> bool:
        return any(getattr(self, name) is not None for name in (*_WAYS, "positive"))

    @property
    def costs_path(self) -> Path | None:
        return Path(self.costs) if isinstance(self.costs, str | os.PathLike) else None

    def check(self) -> str:
        """Return the one way of deciding that was given."""
        if len(given := [way for way in _WAYS if getattr(self, way) is not None]) != 1:
            instead = f", not {' and '.join(given)} together" if given else ""
            raise LearnloopError(f"Say how to decide, with one of costs, threshold, precision, recall or top{instead}.")
        return given[0]

    def rule(self, believer: Believer) -> Costs | Order | Flagging:
        """Costs need no held-out rows, which a new online learner lacks."""
        way, target = self.check(), believer.target
        if self.costs is not None:
            if self.positive is not None:
                raise LearnloopError("Costs say what each label is worth, so they need no positive one. Leave it out.")
            return read_costs(self.costs, target)
        held_out = believer.held_out
        positive = self._positive(target, held_out, way)
        if way == "top":
            return Flagging(target, positive, Limit.parse(self.top, "The number of top rows"), held_out)
        return Flagging(target, positive, threshold_for(way, getattr(self, way), held_out, positive), held_out)

    def _positive(self, target: Target, held_out: HeldOut, way: str) -> int:
        if not target.classes:
            raise LearnloopError(
                f"Deciding by {way} is for classes, and {target.name!r} is a number. "
                "Give costs with too_many and too_few, or sort the rows by their prediction."
            )
        if self.positive is not None:
            return class_index(self.positive, target, "The option 'positive'")
        if (positive := positive_class(target, held_out.prior)) is None:
            raise LearnloopError(f"Say which class to look for: set positive to one of {listing(target.classes, 12)}.")
        return positive


NO_GOAL = Goal()
