"""A column as the steps see it."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["number", "category", "fixed"]  # Steps leave dates, times and free text as they are.


@dataclass(frozen=True)
class Variable:
    """One column. `place` is its position among the numbers or the codes."""

    label: str  # What a formula or a rule calls it, such as "z(age)".
    kind: Kind
    place: int = -1
    origin: float = 0.0  # The user's value is the number plus this.
    scaled: bool = False  # The user has chosen its scale, so a model should not choose another.
    whole: bool = False
    truths: tuple[str, ...] = ()  # For a boolean, the words for 0 and 1.
