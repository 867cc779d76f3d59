"""All that a model holds about the outcomes of some rows, and the columns that can be asked of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl

from learnloop.arguments import check_share, check_whole
from learnloop.arrays import Bools, Floats, Ints
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.evaluation.held_out import HeldOut
from learnloop.findings import Finding
from learnloop.predictor import Predictor
from learnloop.uncertainty.distribution import Distribution, uniform_draws
from learnloop.uncertainty.errors import conformal_quantiles

Belief: TypeAlias = Floats | Distribution  # For classes, a row of probabilities for each row.


class Believer(Predictor, Protocol):
    """A predictor with a record of how it did, which is all that deciding needs."""

    @property
    def held_out(self) -> HeldOut: ...

    @property
    def summaries(self) -> tuple[ColumnSummary, ...]:
        """What the inputs were like in learning, if that is kept."""

    def belief(self, table: Table) -> Belief:
        """Return `expected` for classes, or else the distribution, for a table that was read like `columns`."""

    def tabulate(self, belief: Belief) -> pl.DataFrame:
        """Return `predict`'s usual columns."""

    def held_out_belief(self) -> tuple[Ints, Belief]:
        """Return some or all of the positions in `held_out`, and the belief about those rows while held out."""


@dataclass(frozen=True)
class Wanted:
    """The arguments of `Model.predict` of the same names. It is false if they add nothing to the usual columns."""

    coverage: float | None = None
    quantiles: Sequence[float] = ()
    density: Sequence[float] = ()
    samples: int = 0
    seed: "int | np.random.Generator" = 0
    uncertainty: bool = False

    def __bool__(self) -> bool:
        levels = np.size(self.quantiles) or np.size(self.density)
        return bool(self.coverage is not None or levels or self.samples or self.uncertainty)


def belief_columns(believer: Believer, belief: Belief, wanted: Wanted) -> pl.DataFrame:
    """Return `predict`'s columns, with those that were asked for."""
    frame, draws = believer.tabulate(belief), check_whole(wanted.samples, "samples")
    levels, points = _listed(wanted.quantiles), _listed(wanted.density)
    more: dict[str, Any] = {}
    if isinstance(belief, Distribution):
        if wanted.coverage is not None:
            more["lower"], more["upper"] = belief.interval(wanted.coverage)
        for prefix, at, method in (("q", levels, belief.quantiles), ("density", points, belief.density)):
            if at:
                more |= {f"{prefix}_{float(name):.12g}": own for name, own in zip(at, method(at).T, strict=True)}
        samples = list(belief.sample(draws, wanted.seed).T) if draws else []
    else:
        if levels or points:
            raise LearnloopError(
                f"Quantiles and densities are for numbers, and {believer.target.name!r} holds classes. "
                "Read their probabilities, or set coverage to get prediction sets."
            )
        classes = pl.Series(believer.target.classes)
        if wanted.coverage is not None:
            more["prediction_set"] = _members(prediction_sets(belief, believer.held_out, wanted.coverage), classes)
        chances = uniform_draws(len(belief), draws, wanted.seed).T if draws else ()
        samples = [classes[(belief[:, :-1].cumsum(axis=1) <= chance[:, None]).sum(axis=1)] for chance in chances]
    more |= {f"sample_{number}": values for number, values in enumerate(samples, 1)}
    return pl.DataFrame(frame.to_dict() | more) if more else frame


def prediction_sets(probabilities: Floats, held_out: HeldOut, coverage: float) -> Bools:
    """Return the classes in each row's set, which holds the truth with at least this probability and is never empty.

    Sadinle, Lei and Wasserman (2019), Least ambiguous set-valued classifiers with bounded error levels.
    """
    given = held_out.expected[np.arange(len(held_out.labels)), held_out.labels]
    miss = 1 - check_share(coverage, "coverage", strictly=True)
    least = conformal_quantiles(given, held_out.weights, miss) if miss * (len(given) + 1) >= 1 else 0
    return probabilities >= np.minimum(least, probabilities.max(axis=1, keepdims=True))


def beyond_evidence(belief: Belief, wanted: Wanted) -> list[Finding]:
    """Say if a level is so extreme that the held-out errors cannot vouch for it."""
    if not isinstance(belief, Distribution):
        return []
    tails = [min(level, 1 - level) for level in _listed(wanted.quantiles)]
    tails += [] if wanted.coverage is None else [(1 - wanted.coverage) / 2]
    size = belief.errors.ordered.shape[1]
    if min(tails, default=1) * (size + 1) > 0.999:
        return []
    message = (
        f"With {size:,} held-out errors to go by, the widest interval that can be given covers about "
        f"{(size - 1) / (size + 1):.2%}, and bounds beyond it were cut to it. Learn from more rows."
    )
    return [Finding("extreme_level", (), message)]


def _listed(given: Any) -> list[Any]:
    return [] if given is None else np.ravel(given).tolist()


def _members(members: Bools, classes: pl.Series) -> pl.Series:
    rows, labels = members.nonzero()
    pairs = pl.DataFrame({"row": rows, "label": classes[labels]})
    return pairs.group_by("row", maintain_order=True).agg("label")["label"]
