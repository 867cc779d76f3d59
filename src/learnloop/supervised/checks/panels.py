"""Finding a panel: a row for each firm in each year, or for each patient at each visit.

New rows of a panel are of a later moment or of a new member. A random split tests on neither, since it leaves each
held-out row between two of its own member's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Ints
from learnloop.supervised.checks.entities import has_small_groups, pairs_of, recall
from learnloop.supervised.checks.sample import Feature, Sample
from learnloop.supervised.checks.time_order import FEWEST_MOMENTS, named_as_time, on_the_calendar

_FEWEST_MEETINGS = 10  # That chance would bring about, for their absence to say anything.


@dataclass(frozen=True)
class Panel:
    member: str
    moment: str
    goes_on: bool  # The moments are dates, so there will be later ones. Days into a trial start again with each member.


def find_panel(sample: Sample, candidates: Sequence[str], inputs: Sequence[str]) -> Panel | None:
    """Return a panel whose members differ in ways that their other inputs do not explain."""
    features = [sample.features[name] for name in candidates]
    moments = [own for own in features if _is_moment(own)]
    members = [own for own in features if moments and has_small_groups(own) and not _is_moment(own)]
    for moment in sorted(moments, key=on_the_calendar, reverse=True):
        for member in (own for own in members if _once_each(own, moment)):
            recalled, clear = recall(sample, pairs_of(member), [name for name in inputs if name != member.name])
            if clear and recalled > 0.15:
                return Panel(member.name, moment.name, on_the_calendar(moment) and moment.levels >= FEWEST_MOMENTS)
    return None


def _is_moment(feature: Feature) -> bool:
    return feature.numbers is not None and feature.levels > 2 and (named_as_time(feature) or on_the_calendar(feature))


def _once_each(member: Feature, moment: Feature) -> bool:
    """Say whether hardly any two rows share both, though many would if the columns were unrelated."""
    known = member.known & moment.known
    members, moments = member.ranks[known], moment.ranks[known]
    by_chance = _pairs_alike(members) * _pairs_alike(moments) / max(len(members) * (len(members) - 1) / 2, 1)
    return by_chance >= _FEWEST_MEETINGS and _pairs_alike(members * (moment.levels + 1) + moments) <= 0.05 * by_chance


def _pairs_alike(codes: Ints) -> float:
    sizes = np.unique(codes, return_counts=True)[1]
    return float(sizes @ (sizes - 1) / 2)
