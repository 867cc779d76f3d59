"""Finding columns that give the answer away.

Strength alone proves nothing: petal width all but names an iris. What marks a leak is that it was made from the target.
So it is an exact function of it, or is filled in for one outcome only, or is a copy whose few errors have nothing to do
with the other inputs. An honest measurement moves with the other inputs even among rows of the same outcome.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from learnloop.arrays import Array, Bools, Floats, Ints, cross_table
from learnloop.data.identifiers import words_of
from learnloop.findings import Finding
from learnloop.supervised.checks.formulas import find_formula
from learnloop.supervised.checks.sample import Feature, Sample, beyond_chance, correlation, standardised
from learnloop.wording import listing

# Shares of the target that a column leaves unexplained.
_EXACT = 0.002
_COPY_OF_CLASSES = 0.15  # About one row in 25 wrong.
_COPY_OF_NUMBER = 0.015  # Noise of an eighth of the target's spread.
_SUSPECT_FOR_CLASSES = 0.45
_SUSPECT_FOR_NUMBER = 0.1

_EARLIER = {"prev", "previous", "prior", "last", "past", "lag", "old", "history", "before", "predicted", "expected"}


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    reason: str  # Follows "it", or "they".
    exact: bool = True
    certain: bool = True

    @property
    def finding(self) -> Finding:
        names, them = listing(self.columns, most=8), "it" if len(self.columns) == 1 else "them"
        if self.certain:
            message = f"Left out {names}: {self.reason}. If known when you predict, name {them} in keep."
            return Finding("leak", self.columns, message)
        message = f"Suspect {names}: {self.reason}. If known only after the outcome, name {them} in ignore."
        return Finding("suspect", self.columns, message)


def find_leaks(sample: Sample, inputs: Sequence[str], trusted: Collection[str], *, spare: bool = True) -> list[Leak]:
    """Return the leaks and the suspects among `inputs`, passing over those that are `trusted`.

    With `spare`, a leak is only a suspect if no other input tells anything.
    """
    target = sample.target.name
    tried = [sample.features[name] for name in inputs if name not in trusted]
    left = {feature.name: _unexplained(sample, feature) for feature in tried}
    plain = {feature.name: leak for feature in tried if (leak := _plain_leak(sample, feature, left[feature.name]))}
    close = [
        feature
        for feature in tried
        if not (feature.name in plain and plain[feature.name].certain)
        and (left[feature.name] <= _copy_limit(sample, feature) or _merges_classes(sample, feature))
    ]
    rest = [
        name
        for name in inputs
        if not (name in plain and plain[name].certain) and all(name != feature.name for feature in close)
    ]
    copies = {leak.columns[0]: leak for leak in _copies(sample, close, left, rest)}
    leaks = list((plain | copies).values())

    if formula := find_formula(sample, _remaining(inputs, leaks)):
        parts = tuple(name for name in formula.columns if name not in trusted)
        leaks += [Leak(parts, formula.reason, certain=formula.certain)] if parts else []
    # If nothing informative would be left, take back the most doubtful first: near copies, then parts, then the rest.
    for spared in ([leak for leak in leaks if not leak.exact], [leak for leak in leaks if leak.columns[1:]], leaks):
        if spare and not sample.informative(_remaining(inputs, leaks)):
            leaks = [_last_resort(leak) if leak.certain and leak in spared else leak for leak in leaks]

    remaining, named = _remaining(inputs, leaks), {name for leak in leaks for name in leak.columns}
    best = min((name for name in remaining if name in left), key=left.__getitem__, default=None)
    if best and best not in named and left[best] <= (_SUSPECT_FOR_CLASSES if sample.classes else _SUSPECT_FOR_NUMBER):
        others = [name for name in remaining if name != best]
        unusual = sample.informative(others) or left[best] <= _copy_limit(sample, sample.features[best])
        # One column by its bands can do better than a line through them all, which misses a class that lies between.
        rival = min([_unexplained_by_all(sample, others), *(left[name] for name in others if name in left)])
        if unusual and left[best] < 0.5 * rival and rival > (_COPY_OF_CLASSES if sample.classes else 0):
            reason = f"by itself it predicts {target!r} far better than all other columns together"
            leaks.append(Leak((best,), reason, exact=False, certain=False))
    return leaks


def _remaining(inputs: Sequence[str], leaks: Sequence[Leak]) -> list[str]:
    gone = {name for leak in leaks if leak.certain for name in leak.columns}
    return [name for name in inputs if name not in gone]


def _last_resort(leak: Leak) -> Leak:
    return replace(leak, reason=f"{leak.reason}, but no other column tells anything", certain=False)


def _copy_limit(sample: Sample, feature: Feature) -> float:
    if not sample.classes:
        return _COPY_OF_NUMBER
    words, of_target = set(words_of(feature.name)), set(words_of(sample.target.name))
    named_after_target = bool(of_target) and of_target <= words and not words & _EARLIER
    if named_after_target and feature.levels <= 2 * sample.classes:
        return _SUSPECT_FOR_CLASSES
    # A measurement has classes overlap at the edges. A flag has no such excuse.
    return _COPY_OF_CLASSES if feature.levels <= 2 * sample.classes or feature.numbers is None else 0.05


def _plain_leak(sample: Sample, feature: Feature, left: float) -> Leak | None:
    """Return a leak that needs no comparison with the other columns."""
    target, name = sample.target, feature.name
    if (filled := _filled_by_outcome(sample, feature)) is not None:
        return filled
    if feature.column.kind == "text" and sample.classes == 2 and (word := _telltale_word(sample, feature)):
        return Leak((name,), f"the word {word!r} in it settles {target.name!r}", certain=False)
    if sample.classes:
        if left <= _EXACT and len(np.unique(feature.bins(2 * sample.classes))) <= sample.classes + 1 >= feature.levels:
            return Leak((name,), f"it is {target.name!r} under other labels")
    elif left <= _EXACT / 10 or (sample.strengths[name] > 3 and _follows_from(feature, target)):
        return Leak((name,), f"it is a copy or function of {target.name!r}")
    return None


def _telltale_word(sample: Sample, feature: Feature) -> str | None:
    """Return a word that is in the text for one of two classes and not for the other, as in a closing note."""
    words = feature.cells.head(1000).str.slice(0, 300).str.to_lowercase().str.extract_all(r"\w+").list.unique()
    first = sample.target.ranks[: len(words)] == 1
    rates = (
        pl.DataFrame({"word": words, "rate": np.where(first, 1 / max(first.sum(), 20), -1 / max((~first).sum(), 20))})
        .explode("word")
        .drop_nulls()
        .group_by("word")
        .agg(pl.col("rate").sum().abs())
    )
    return min(rates.filter(pl.col("rate") > 0.95)["word"], default=None)


def _copies(sample: Sample, close: Sequence[Feature], left: dict[str, float], rest: Sequence[str]) -> Iterator[Leak]:
    """Yield those of the columns `close` to the target that do not behave like honest measurements."""
    if not close:
        return
    target, others_leave, design = sample.target, _unexplained_by_all(sample, rest), sample.design(rest)
    # Where the other columns all but separate the classes too, one that does so alone is no surprise.
    far_ahead = 0.5 * others_leave - 0.1 if sample.classes else 0.8 * others_leave
    for feature in close:
        own = left[feature.name]
        if _merges_classes(sample, feature) and own > _COPY_OF_CLASSES:
            # A trait of some classes, such as feathers, is one that the other traits predict too.
            if _impurity(_predicted(sample, rest), feature.ranks) > 0.5:
                yield Leak((feature.name,), f"it is a function of {target.name!r} that no other column accounts for")
        elif sample.classes and own <= _EXACT and others_leave > 0.3:
            yield Leak((feature.name,), f"it separates the classes of {target.name!r} without an error")
        elif len(sample) >= 100 and own < far_ahead and not _moves_with(sample, feature, design):
            reason = f"it is a near copy of {target.name!r}, with errors that no other column accounts for"
            yield Leak((feature.name,), reason, exact=False)


def _unexplained(sample: Sample, feature: Feature) -> float:
    """Return the share of the target's variation that one column leaves."""
    target, known = sample.target, feature.known
    if feature.numbers is None:
        sizes = np.bincount(feature.ranks)
        if feature.levels > max(12, 2 * sample.classes) and sizes.max() < 0.15 * len(sample):
            return 1.0  # Many small levels can tell the target by naming entities, which is another check's business.
        if sample.classes:
            return _impurity(feature.bins(0), target.ranks)
        return _variance_within(feature.bins(0), target.quantiles)
    if sample.classes:
        bins = feature.bins(max(2 * sample.classes, min(32, feature.levels // 4, len(sample) // 10)))
        if feature.levels > 2 * sample.classes and sample.classes <= 10:
            # Cutting also where a class ends shows a clean separation as clean.
            ends = [feature.ranks[known & (target.ranks == label)].max(initial=0) for label in np.unique(target.ranks)]
            bins = bins * (sample.classes + 1) + np.searchsorted(np.sort(ends), feature.ranks)
        return _impurity(bins, target.ranks)
    if target.numbers is None or known.sum() < max(20, len(sample) / 4):
        return 1.0
    own, theirs = feature.numbers[known], target.numbers[known]
    by_rank = 1 - correlation(feature.quantiles[known], target.quantiles[known]) ** 2
    if by_rank > 0.3:
        return by_rank
    # Clipped, because one huge row that both columns share would make any two look alike.
    by_value = 1 - correlation(*(np.clip(v, *np.quantile(v, [0.005, 0.995])) for v in (own, theirs))) ** 2
    return min(by_rank, by_value)


def _unexplained_by_all(sample: Sample, names: Sequence[str]) -> float:
    if sample.classes:
        return _impurity(_predicted(sample, names), sample.target.ranks)
    return float(np.mean((sample.signal - sample.fitted(names)) ** 2))


def _predicted(sample: Sample, names: Sequence[str]) -> Ints:
    """Return a linear model's class for each row, or for two classes, the band of its score."""
    fitted = sample.fitted(names)
    if fitted.shape[1] > 1:
        return fitted.argmax(axis=1)
    return np.searchsorted(np.quantile(fitted, np.linspace(0, 1, 13)[1:-1]), fitted[:, 0])


def _impurity(bins: Ints, labels: Ints) -> float:
    """Return the Gini impurity within the bins, as a share of that overall, with the classes counting about equally."""
    counts = cross_table(bins, labels)
    mass = counts[counts.any(axis=1)] / np.maximum(counts.sum(axis=0), 20)
    overall = mass.sum() - (mass.sum(axis=0) ** 2).sum() / mass.sum()
    within = mass.sum() - ((mass**2).sum(axis=1) / mass.sum(axis=1)).sum()
    return _adjusted(within, overall, len(bins), len(mass))


def _variance_within(bins: Ints, values: Floats) -> float:
    sizes = np.bincount(bins)
    residuals = values - (np.bincount(bins, values) / np.maximum(sizes, 1))[bins]
    return _adjusted(residuals.var(), values.var(), len(bins), int(np.count_nonzero(sizes)))


def _adjusted(within: float, overall: float, rows: int, bins: int) -> float:
    return float(within / overall * (rows - 1) / (rows - bins)) if overall > 1e-12 and rows > bins else 1.0


def _follows_from(feature: Feature, target: Feature) -> bool:
    """Say whether a numeric target settles the column, as it does a band, a threshold or a square of itself."""
    order = np.argsort(target.ranks, kind="stable")
    order = order[feature.known[order]]
    if len(order) < 50 or feature.levels < 2:
        return False
    ranks, tied = feature.ranks[order], np.diff(target.ranks[order]) == 0
    changes = np.diff(ranks) != 0
    if feature.numbers is None or feature.levels <= 50:
        runs = np.count_nonzero(changes) + 1
        return bool(runs <= feature.levels + 1 and not (changes & tied).any() and np.sort(np.bincount(ranks))[-2] >= 10)
    steps = np.diff(feature.quantiles[order])[~tied]
    return not (changes & tied).any() and np.mean(steps**2) < _EXACT * 2 * feature.quantiles.var()


def _merges_classes(sample: Sample, feature: Feature) -> bool:
    """Say whether each of many classes has a single value in this column."""
    if (
        not 2 <= feature.levels < sample.classes
        or sample.strengths[feature.name] < 5
        or len(sample) < 20 * sample.classes
    ):
        return False
    return _impurity(sample.target.ranks, feature.ranks) <= _EXACT


def _moves_with(sample: Sample, feature: Feature, design: Floats) -> bool:
    """Say whether the column varies with other inputs between rows that have the same outcome."""
    target, own = sample.target, feature.quantiles
    if sample.classes and (feature.numbers is None or feature.levels <= 2 * sample.classes):
        cells = np.unique(feature.ranks * (sample.classes + 1) + target.ranks, return_inverse=True)[1]
        own = np.bincount(cells)[cells] / np.bincount(target.ranks)[target.ranks]  # Low where the column errs.
    order = np.argsort(target.ranks, kind="stable")
    order = order[feature.known[order]]
    alike = np.diff(target.ranks[order]) == 0 if sample.classes else np.ones(len(order) - 1, dtype=bool)
    steps = standardised([np.diff(own[order])[alike]])[:, 0]
    products = standardised(list(np.diff(design[order], axis=0)[alike].T)) * steps[:, None]
    # Neighbouring differences share a row, which makes their sum half as variable again.
    deviates = np.abs(products.sum(axis=0)) / np.sqrt(1.5 * (products**2).sum(axis=0) + 1e-12)
    return bool(((deviates > beyond_chance(design.shape[1], 0.005)) & (np.abs(products.mean(axis=0)) > 0.1)).any())


def _filled_by_outcome(sample: Sample, feature: Feature) -> Leak | None:
    """Find a column that is blank, or holds one default such as 0, except after certain outcomes."""
    name, target, sizes = feature.name, sample.target.name, np.bincount(feature.ranks)
    if sizes[0]:
        if _coverage(sample, feature.known) >= 0.15:
            return Leak((name,), f"it is filled in only for some outcomes of {target!r}, so it comes after them")
        if sample.classes == 2 and _coverage(sample, ~feature.known) >= 0.25:
            return Leak((name,), f"it is blank only for one outcome of {target!r}, so it comes after that")
    if sample.classes == 2 and sizes[1:].max(initial=0) > 0.2 * len(sample) and feature.levels > 1:
        coverage = _coverage(sample, feature.known & (feature.ranks != 1 + sizes[1:].argmax()))
        if coverage >= 0.3 and (feature.levels > 2 or coverage < 1):
            # A symptom can be as one-sided as this. An amount or a list of reasons hardly can.
            reason = f"it departs from one default value only for one outcome of {target!r}"
            return Leak((name,), reason, certain=feature.levels > 3 or coverage > 0.85)
    return None


def _coverage(sample: Sample, marked: Bools) -> float:
    """If rows are marked for some outcomes and next to never for the rest, return the share of the former marked."""
    count, ranks = int(marked.sum()), sample.target.ranks
    if count < 8:
        return 0.0
    if sample.classes:
        rates = np.bincount(ranks, marked) / np.maximum(np.bincount(ranks), 1)
        sides: list[Array] = [(rates > 0.04 * rates.max())[ranks]]
    else:
        sides = [side for side in (ranks >= ranks[marked].min(), ranks <= ranks[marked].max()) if not side.all()]
    for within in sides:
        rate, outside = float(marked[within].mean()), int((~within).sum())
        # Chance must not explain the empty side, and among many classes a few small ones may simply lack a trait.
        clear = -outside * math.log1p(-min(count / len(ranks), 0.99)) >= 12
        clear &= sample.classes == 2 or outside >= 0.25 * len(ranks)
        if clear and (sample.classes or _starts_abruptly(ranks, marked, within)):
            return rate
    return 0.0


def _starts_abruptly(ranks: Ints, marked: Bools, within: Bools) -> bool:
    """Say whether marks start at their full rate, as after a cut-off. Honest ones grow commoner by degrees."""
    distance = np.abs(ranks[within] - ranks[~within].mean())
    nearest = marked[within][np.argsort(distance, kind="stable")[: max(20, len(distance) // 5)]]
    return bool(nearest.mean() >= 0.7 * marked[within].mean() and marked.sum() >= 30)
