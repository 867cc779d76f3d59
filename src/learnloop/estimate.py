"""A measured value with its uncertainty."""

import math

from learnloop.frozen import frozen


@frozen
class Estimate:
    """A value and its 95% interval.

    >>> print(Estimate(0.8412, 0.8203, 0.8631))
    0.841 (95% interval 0.820 to 0.863)
    """

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{figure(self.value)} (95% interval {figure(self.low)} to {figure(self.high)})"


def figure(value: float) -> str:
    """Write a number to about three significant digits, without an exponent at everyday sizes.

    >>> [figure(v) for v in (0.04123, 0.5, 2.718, 44199.6)]
    ['0.0412', '0.500', '2.72', '44,200']
    """
    if value == 0 or not math.isfinite(value) or not 1e-5 <= abs(value) < 1e15:
        return f"{value:.3g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"
