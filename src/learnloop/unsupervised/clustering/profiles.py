"""What sets each group apart, in the user's own columns."""

from collections import Counter
from dataclasses import fields
from functools import cached_property

import numpy as np

from learnloop.arrays import Floats, Ints, row_blocks
from learnloop.data.columns import Column
from learnloop.data.plain import WORD, brief
from learnloop.data.summaries import FEWEST_ROWS_TO_NAME, spread_rows
from learnloop.data.table import Table
from learnloop.frozen import frozen
from learnloop.unsupervised.clustering.assigning import sums
from learnloop.unsupervised.space import Coordinate, Space

_LEAST_STRENGTH = 0.25
_MOST_TEXTS = 5000
_MOST_CHARACTERS = 1000
_WORDS_SHOWN = 5


@frozen
class GroupTrait:
    """`strength` is how far the group's mean is from that of all rows, in standard deviations."""

    column: str
    text: str
    strength: float


@frozen
class GroupTally:
    """Sums over each group's rows, and last over those in no group. Being sums, they can take in more rows."""

    rows: Ints
    known: Floats  # For each coordinate, the rows in which it is not blank.
    totals: Floats
    squares: Floats

    @classmethod
    def of(cls, matrix: Floats, labels: Ints, count: int) -> "GroupTally":
        labels, parts = labels % (count + 1), np.zeros((3, count + 1, matrix.shape[1]))
        for rows in row_blocks(len(matrix), 1 + 2**18 // matrix.shape[1]):
            known = ~np.isnan(matrix[rows])
            values = np.where(known, matrix[rows], 0).astype(np.float64)
            parts += [sums(own, labels[rows], count + 1) for own in (known, values, values**2)]
        return cls(np.bincount(labels, minlength=count + 1), *parts)

    def plus(self, other: "GroupTally", times: int = 1) -> "GroupTally":
        return GroupTally(*(getattr(self, own.name) + times * getattr(other, own.name) for own in fields(self)))

    @cached_property
    def overall(self) -> Floats:
        return self.totals.sum(axis=0) / np.maximum(self.known.sum(axis=0), 1)

    @cached_property
    def means(self) -> Floats:
        """Of each group. Where all its rows are blank, that of all rows stands in."""
        return np.where(self.known > 0, self.totals / np.maximum(self.known, 1), self.overall)[:-1]

    @cached_property
    def strengths(self) -> Floats:
        variance = self.squares.sum(axis=0) / np.maximum(self.known.sum(axis=0), 1) - self.overall**2
        # A column that hardly varies counts for little in the distances, and so here.
        return (self.means - self.overall) / np.sqrt(np.maximum(variance, 0.25))


def column_traits(space: Space, tally: GroupTally, group: int) -> list[GroupTrait]:
    """Return a trait for each number, date or category in which the group stands out."""
    traits, strengths = [], tally.strengths[group]
    for index, column in enumerate(space.columns):
        places = np.flatnonzero(space.owners == index)
        # Of a category, say what the group has rather than what it lacks.
        place = places[strengths[places].argmax()]
        coordinate, strength = space.coordinates[place], float(strengths[place])
        if coordinate.kind != "embedding" and abs(strength) >= _LEAST_STRENGTH:
            text = _text(column, coordinate, tally.means[group, place], tally.overall[place])
            traits.append(GroupTrait(column.name, text, abs(strength)))
    return traits


def _text(column: Column, coordinate: Coordinate, own: float, overall: float) -> str:
    if coordinate.kind == "level":
        return f"{coordinate} in {own:.0%} (all rows: {overall:.0%})"
    own, overall = (coordinate.origin + coordinate.unit * value for value in (own, overall))
    if coordinate.kind == "flag":
        value, other = coordinate.values[::-1] if own > overall else coordinate.values
        own, overall = (abs((mean - other) / (value - other)) for mean in (own, overall))
        return f"{column.name} is {brief(value, column)} in {own:.0%} (all rows: {overall:.0%})"
    side = (("low", "high"), ("early", "late"))[column.kind in ("datetime", "time")][int(own > overall)]
    if column.kind == "datetime" and coordinate.whole:
        own, overall = round(own), round(overall)
    return f"{column.name} is {side}, mean {brief(own, column)} (all rows: {brief(overall, column)})"


def word_traits(space: Space, table: Table, labels: Ints, count: int) -> tuple[tuple[GroupTrait, ...], ...]:
    """Return for each group a trait for each text in which some words are its own."""
    traits: list[list[GroupTrait]] = [[] for _ in range(count)]
    rows = spread_rows(len(table), _MOST_TEXTS)
    for name in (column.name for column in space.columns if column.kind == "text"):
        texts = [set(WORD.findall((text or "")[:_MOST_CHARACTERS].casefold())) for text in table.values[name][rows]]
        everywhere = Counter(word for text in texts for word in text)
        for group, own in enumerate(traits):
            members = np.flatnonzero(labels[rows] == group)
            strengths = {
                word: (uses / len(members) - (share := everywhere[word] / len(texts)))
                / np.sqrt(share * (1 - share) + 0.02)
                for word, uses in Counter(word for row in members for word in texts[row]).items()
                if uses >= FEWEST_ROWS_TO_NAME
            }
            best = sorted(strengths, key=lambda word: (-strengths[word], word))[:_WORDS_SHOWN]
            if best := [word for word in best if strengths[word] >= _LEAST_STRENGTH / 2]:
                listed = ", ".join(f"“{word}”" for word in best)
                own.append(GroupTrait(name, f"{name} often has {listed}", float(strengths[best[0]])))
    return tuple(map(tuple, traits))
