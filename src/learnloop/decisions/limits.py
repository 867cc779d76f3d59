"""The most rows that may get an action in one call."""

import math
import numbers
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from learnloop.errors import LearnloopError


@dataclass(frozen=True)
class Limit:
    """A count, or a share of the call's rows. Shares are kept exact: 0.29 * 100 rounds down to 28.

    >>> [Limit.parse(written, "The limit").rows(100) for written in (7, "7", "29%", 0.29, "12.9 %", 500)]
    [7, 7, 29, 29, 12, 100]
    """

    amount: Fraction
    is_share: bool

    @classmethod
    def parse(cls, written: Any, place: str) -> "Limit":
        text = str(written) if isinstance(written, str | numbers.Real) else ""
        # A full stop is a decimal point, so "1.000" is refused rather than read as a thousand or as one.
        if match := re.fullmatch(r"\s*((?:\d+\.?\d*|\.\d+)(?:e-\d\d?)?)\s*(%?)\s*", text):
            amount = Fraction(match[1])
            if match[2] and amount <= 100:
                return cls(amount / 100, is_share=True)
            if not match[2] and amount < 1:
                return cls(amount, is_share=True)
            if match[1].isdigit() and not match[2]:
                return cls(amount, is_share=False)
            if isinstance(written, float) and written.is_integer() and written > 1:
                return cls(amount, is_share=False)
        raise LearnloopError(f'{place} is {written!r}. Give a count of rows, such as 50, or a share, such as "5%".')

    def rows(self, total: int) -> int:
        return min(math.floor(self.amount * total if self.is_share else self.amount), total)
