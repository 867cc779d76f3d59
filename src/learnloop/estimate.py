"""A measured value with its uncertainty."""

import math
from collections.abc import Callable, Container, Mapping, Sequence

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
        return f"{figure(self.value)} (95% interval {self.span()})"

    def span(self, write: Callable[[float], str] | None = None) -> str:
        """Return the interval's ends, as `write` or else `figure` gives each.

        >>> Estimate(0.84, 0.82, 0.863).span(percent)
        '82.0% to 86.3%'
        """
        return " to ".join(map(write or figure, (self.low, self.high)))


def figure(value: float) -> str:
    """Write a number to about three significant digits, without an exponent at everyday sizes.

    >>> [figure(v) for v in (0.04123, 0.5, 2.718, 44199.6)]
    ['0.0412', '0.500', '2.72', '44,200']
    """
    if value == 0 or not math.isfinite(value) or not 1e-5 <= abs(value) < 1e15:
        return f"{value:.3g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float) -> str:
    """Write a share, without rounding it to none or all unless it is.

    >>> [percent(share) for share in (0.8731, 0.0002, 1e-9, 0.99996, 1)]
    ['87.3%', '0.02%', '<0.01%', '99.996%', '100%']
    """
    if not math.isfinite(share):
        return "–"
    if 1e-12 < share < 1e-4:
        return "<0.01%"
    edge = min(abs(share), abs(1 - share))
    return f"{share:z.{0 if edge < 1e-7 else max(1, math.ceil(-math.log10(edge)) - 2)}%}"


def score_table(
    scores: Mapping[str, Estimate],
    baselines: Mapping[str, Mapping[str, Estimate | float]] | None = None,
    *,
    heading: str = "model",
    write: Callable[[str, float], str] = lambda _, value: figure(value),
    title: Callable[[str], str] = str,
) -> list[str]:
    """Return a line for each score: its value, its interval, and each baseline's value if it has one.

    >>> print(*score_table({"auc": Estimate(0.84, 0.82, 0.86)}, {"guessing": {"auc": 0.5}}), sep="\\n")
            model     95% interval   guessing
      auc   0.840   0.820 to 0.860      0.500
    """
    baselines = baselines or {}
    rows = [["", heading, "95% interval", *baselines]]
    for name, score in scores.items():
        others = [own.get(name) for own in baselines.values()]
        values = [own.value if isinstance(own, Estimate) else own for own in others]
        interval = f"{write(name, score.low)} to {write(name, score.high)}"
        rows.append([title(name), write(name, score.value), interval])
        rows[-1] += ["" if value is None else write(name, value) for value in values]
    return aligned(rows)


def aligned(rows: Sequence[Sequence[str]], left: Container[int] = (0,)) -> list[str]:
    """Return a table's indented lines, with the columns in `left` set to the left and the others to the right."""
    layout = [f"{'<' if at in left else '>'}{max(map(len, cells))}" for at, cells in enumerate(zip(*rows, strict=True))]
    return [f"  {'   '.join(map(format, row, layout))}".rstrip() for row in rows]
