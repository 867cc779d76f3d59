"""Finding a column that names the customer, patient or machine behind several rows.

A model that has seen one of an entity's rows can recall the outcome of the others, which no new entity will allow.
An ordinary category also predicts, but its rows are otherwise unlike each other, and do not all end the same way.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Ints
from learnloop.data.identifiers import ID_WORDS, named_as_id, words_of
from learnloop.supervised.checks.sample import Feature, Sample, unlikeness

_FEWEST_ENTITIES = 10
_MOST_CANDIDATES = 4
_MOST_COMPARED = 60
_ENTITIES = (
    "account applicant borrower client cust customer device driver employee household machine member participant "
    "patient person player respondent session speaker student subject subscriber user visitor"
)
_ENTITY_WORDS = {noun + suffix for noun in _ENTITIES.split() for suffix in ("", "id")}


@dataclass(frozen=True)
class Entity:
    """Agreements run from 0, as between random rows, to 1."""

    column: str
    outcomes: float  # Between rows of one entity.
    inputs: float
    proven: bool  # Or else only a suspect.
    is_label: bool  # The column does nothing but name the entity.


def find_entity(sample: Sample, candidates: Iterable[str], inputs: Sequence[str]) -> Entity | None:
    """Return the likeliest entity column. One that is not among the `inputs` can still be it."""
    shortlist = []
    for feature in (sample.features[name] for name in candidates):
        if has_small_groups(feature) and len((pairs := pairs_of(feature.ranks))[0]) >= 15:
            outcomes = _shared_outcome(sample, feature, pairs)
            if named_as_entity(feature.name) or outcomes > max(0.1, 4 / math.sqrt(len(pairs[0]))):
                shortlist.append((looks_like_id(feature), outcomes, feature, pairs))
    shortlist.sort(key=lambda entry: entry[:2], reverse=True)
    judged = [_judge(sample, *entry[1:], inputs) for entry in shortlist[:_MOST_CANDIDATES]]
    found = [entity for entity in judged if entity]
    return max(found, key=lambda entity: (entity.proven, entity.is_label, entity.outcomes), default=None)


def has_small_groups(feature: Feature) -> bool:
    if feature.levels < _FEWEST_ENTITIES or not (feature.numbers is None or feature.whole):
        return False
    sizes = np.bincount(feature.ranks) / len(feature.ranks)
    return bool(sizes[0] < 0.3 and sizes[1:].max() < 0.15)


def pairs_of(ranks: Ints, *, same: bool = True) -> tuple[Ints, Ints]:
    """Pair each row with another that has the same value, or else each value with the next."""
    order = np.argsort(ranks, kind="stable")
    order = order[ranks[order] > 0]
    wanted = (np.diff(ranks[order]) == 0) == same
    return order[:-1][wanted], order[1:][wanted]


def _shared_outcome(sample: Sample, feature: Feature, pairs: tuple[Ints, Ints]) -> float:
    expected = 1.0
    if feature.numbers is not None and not (named_as_id(feature.name) or named_as_entity(feature.name)):
        # Equal amounts have like outcomes because near ones do. Only what equality adds to that counts.
        expected = min(float(unlikeness(sample.target, *pairs_of(feature.ranks, same=False)).mean()), 1)
    return 1 - float(unlikeness(sample.target, *pairs).mean()) / expected if expected > 0.3 else 0.0


def _recall(sample: Sample, pairs: tuple[Ints, Ints], inputs: Sequence[str]) -> tuple[float, bool]:
    """Return how far paired rows agree in what the inputs do not predict, and whether that is beyond chance.

    It is what a random split would give away.
    """
    residuals = sample.signal - sample.fitted(inputs)
    recalled = 1 - float(np.mean((residuals[pairs[0]] - residuals[pairs[1]]) ** 2) / (2 * np.mean(residuals**2)))
    return recalled, recalled > 3 / math.sqrt(len(pairs[0]))


def _judge(
    sample: Sample, outcomes: float, feature: Feature, pairs: tuple[Ints, Ints], inputs: Sequence[str]
) -> Entity | None:
    others = [name for name in inputs if name != feature.name]
    compared = [sample.features[name] for name in others[:_MOST_COMPARED]]
    agreements = [1 - unlikeness(other, *pairs).mean() for other in compared if np.ptp(other.ranks)]
    alike = float(np.mean(agreements)) if agreements else 0.0
    recalled, clear = _recall(sample, pairs, others)

    named, is_id = named_as_entity(feature.name), looks_like_id(feature)
    many = feature.levels >= max(30, 3 * sample.classes)
    copied = len(agreements) >= 2 and alike > 0.7
    if named:
        proven = copied or outcomes > 0.9 or (many and clear and recalled > 0.05)
    elif copied:
        proven = (many or is_id) and (outcomes > 0.9 or (clear and outcomes > 0.5))
    else:
        # A postcode or a product can have a strong effect too, and where it is all there is, it is the model.
        fixed = outcomes > 0.98 or (outcomes > 0.8 and alike > 0.35)
        proven = many and clear and fixed and (is_id or feature.name in inputs) and sample.informative(others)
    # Rows that share an amount are somewhat alike in all that goes with it, so a number must show more.
    like_one = alike > (0.25 if feature.numbers is None else 0.7) or is_id or outcomes > 0.95
    if not proven and not ((many or named) and clear and recalled > 0.15 and like_one):
        return None
    only_names = feature.column.kind == "category" and max(alike, outcomes) > 0.9
    return Entity(feature.name, outcomes, alike, proven, is_label=is_id or only_names)


def named_as_entity(name: str) -> bool:
    """Say whether a name is like "customer" or "patient_id"."""
    words = [word for word in words_of(name) if word not in (*ID_WORDS, "name", "code", "no", "number", "nr", "ref")]
    return bool(words) and words[-1] in _ENTITY_WORDS


def looks_like_id(feature: Feature) -> bool:
    return named_as_id(feature.name) or named_as_entity(feature.name)
