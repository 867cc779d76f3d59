"""The unlabelled rows, and which of them each fold may see."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arrays import Bools, Ints, row_blocks
from learnloop.data.splits import ByTime, Fold
from learnloop.features.encoder import Encoder
from learnloop.features.featurizer import Featurizer, Inputs
from learnloop.models.family import Matrix, Unlabelled, Votes
from learnloop.supervised.checks.screening import named_units
from learnloop.supervised.preparation import Prepared

_MOST_ROWS = 20_000
_MOST_CELLS = 2_000_000
_FEWEST_AMONG_WIDE = 1000
_EMBEDDED_AT_ONCE = 128


@dataclass(frozen=True)
class Pool:
    """A sample of the unlabelled rows, in random order."""

    inputs: Inputs
    tokens: Any
    votes: Votes | None
    units: tuple[Ints, Ints] | None  # The group or the moment of each labelled row, and of each of these.
    chronological: bool
    fair: Bools | None  # As `Prepared.scored`.

    @classmethod
    def draw(
        cls,
        prepared: Prepared,
        featurizer: Featurizer,
        seed: int,
        most: int | None = None,
        embed_until: float = math.inf,
    ) -> "Pool | None":
        """Take at most so many rows, and of those as many as a pretrained model can embed by the given time."""
        blank, (units, _) = prepared.blank, named_units(prepared.whole, prepared.split)
        if units is not None and isinstance(prepared.split, ByTime):
            # No fold would see rows later than every label, so nothing could judge the guesses made for them.
            blank = blank[units[blank] <= units[prepared.rows].max()]
        if not len(blank):
            return None
        width = len(prepared.columns) + sum(backbone.width for backbone in featurizer.backbones.values())
        most = most or int(np.clip(_MOST_CELLS // width, _FEWEST_AMONG_WIDE, _MOST_ROWS))
        rows = np.random.default_rng(seed).permutation(blank)[:most]
        for block in row_blocks(len(rows), _EMBEDDED_AT_ONCE) if featurizer.backbones else ():
            featurizer.transform(prepared.whole.take(rows[block]))  # The backbones remember what they have embedded.
            if time.monotonic() > embed_until:
                rows = rows[: block.stop]
                break
        table, rules = prepared.whole.take(rows), prepared.rules
        inputs = featurizer.transform(table)
        votes = Votes(rules.fired(prepared.table), rules.fired(table), rules.classes) if rules else None
        return cls(
            inputs.dense_rows(slice(None)),
            None if inputs.tokens is None else inputs.tokens.matrix(),
            votes,
            None if units is None else (units[prepared.rows], units[rows]),
            isinstance(prepared.split, ByTime),
            prepared.scored,
        )

    def __len__(self) -> int:
        return len(self.inputs)

    def open_to(self, fold: Fold) -> Ints:
        """Return the rows that are of no held-out group or time. In use, the model will not have seen those either."""
        if self.units is None or not len(fold.held_out):
            return np.arange(len(self))
        held_out, own = self.units[0][fold.held_out], self.units[1]
        return np.flatnonzero(own < held_out.min() if self.chronological else ~np.isin(own, held_out))

    def shown(self, encoder: Encoder, tokens: bool, fold: Fold, most: int) -> Unlabelled | None:
        """Return at most so many rows, as this fold's fit sees them."""
        if not len(rows := self.open_to(fold)[:most]):
            return None
        (dense,) = encoder.transform(self.inputs.dense_rows(rows))
        matrix = Matrix(dense, encoder.levels, self.tokens[rows] if tokens and self.tokens is not None else None)
        if (votes := self.votes) is not None:
            votes = Votes(votes.on_labelled[fold.train], votes.on_unlabelled[rows], votes.classes)
        return Unlabelled(matrix, votes, None if self.fair is None else self.fair[fold.train])
