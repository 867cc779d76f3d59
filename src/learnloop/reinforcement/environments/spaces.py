"""The states or actions of an environment, described without Gymnasium so that a saved agent does not need it."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import LearnloopError
from learnloop.frozen import frozen

_MOST_NUMBERS = 2048
_WHOLE = (int, np.integer)


@frozen
class SpacePart:
    """One array or number, found in a state by following `path` through its tuples and dicts."""

    path: tuple[str | int, ...]
    shape: tuple[int, ...]
    ranges: tuple[tuple[int, int], ...]  # Each entry's least value and count of values; none if they are not countable.
    amounts: bool  # Whether the entries measure something, or only name it.


@frozen
class GymSpace:
    parts: tuple[SpacePart, ...]

    @cached_property
    def ranges(self) -> list[tuple[int, int]]:
        return [each for part in self.parts for each in part.ranges]

    @cached_property
    def size(self) -> int | None:
        """How many members there are, or None if they cannot be counted."""
        return math.prod(count for _, count in self.ranges) if all(part.ranges for part in self.parts) else None

    @cached_property
    def _is_one_number(self) -> bool:
        return [(part.path, part.shape) for part in self.parts] == [((), ())]

    @cached_property
    def _is_flat_tuple(self) -> bool:
        return all((part.path, part.shape) == ((at,), ()) for at, part in enumerate(self.parts))

    def numbers(self, state: Any) -> Floats:
        """Return a copy of a state's entries, as one vector."""
        pieces = []
        for part in self.parts:
            try:
                piece = state
                for key in part.path:
                    piece = piece[key]
                piece = np.array(piece, np.float64)
            except (LookupError, TypeError, ValueError):
                raise self._stranger(state) from None
            if piece.shape != part.shape or not np.isfinite(piece).all():
                raise self._stranger(state)
            pieces.append(piece.ravel())
            if not part.amounts and self._rank(pieces[-1].tolist(), part.ranges) is None:
                raise self._stranger(state)
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def index(self, member: Any) -> int:
        """Return a member's place in a countable space. The last entry varies fastest."""
        if self._is_one_number and isinstance(member, _WHOLE):
            entries = [int(member)]
        elif self._is_flat_tuple and type(member) is tuple and all(isinstance(entry, _WHOLE) for entry in member):
            entries = list(map(int, member))  # Arrays would take longer than the rest of a step.
        else:
            entries = self.numbers(member).tolist()
        if len(entries) != len(self.ranges) or (rank := self._rank(entries, self.ranges)) is None:
            raise self._stranger(member)
        return rank

    def entries_at(self, index: Any) -> Ints:
        """Undo `index`, giving the entries of one member or of an array of them."""
        starts, counts = zip(*self.ranges, strict=True)
        return np.stack(np.unravel_index(index, counts), axis=-1) + starts

    def member(self, index: int) -> Any:
        """Return a member as the environment has it, for a space of one part."""
        return self.ranges[0][0] + index if self._is_one_number else self.entries_at(index).reshape(self.parts[0].shape)

    @property
    def entries(self) -> int:
        """The length of `numbers`."""
        return sum(math.prod(part.shape) for part in self.parts)

    @property
    def width(self) -> int:
        """The length of a row of `features`."""
        return sum(math.prod(p.shape) if p.amounts else sum(count for _, count in p.ranges) for p in self.parts)

    def features(self, scaled: Floats, numbers: Floats) -> Floats:
        """Take amounts from `scaled`, and give each value of an entry that names something a column of its own."""
        columns, at = [], 0
        for part in self.parts:
            entries = slice(at, at := at + math.prod(part.shape))
            if part.amounts:
                columns.append(scaled[..., entries])
            else:
                for entry, (least, count) in enumerate(part.ranges, entries.start):
                    columns.append(numbers[..., entry, None] == np.arange(least, least + count))
        return np.concatenate(columns, axis=-1, dtype=np.float32)

    @staticmethod
    def _rank(entries: list[Any], ranges: Any) -> int | None:
        rank = 0
        for entry, (least, count) in zip(entries, ranges, strict=True):
            if not least <= entry < least + count or entry % 1:
                return None
            rank = rank * count + int(entry) - least
        return rank

    def _stranger(self, value: object) -> LearnloopError:
        def described(part: SpacePart) -> str:
            what = f"finite numbers in the shape {part.shape}"
            if len(set(part.ranges)) == 1:
                least, count = part.ranges[0]
                span = f"from {least} to {least + count - 1}"
                what = f"whole numbers {span} in the shape {part.shape}" if part.shape else f"a whole number {span}"
            return what + "".join(f" at [{key!r}]" for key in part.path)

        expected = "; ".join(map(described, self.parts))
        return LearnloopError(
            f"{value!r:.80} is outside the environment's space, which holds {expected}. "
            "Check that it is such a value alone, and that the environment declares its spaces rightly."
        )


def space_of(space: Any) -> GymSpace:
    """Return the description of a Gymnasium space."""
    return GymSpace(tuple(_parts(space, ())))


def _parts(space: Any, path: tuple[str | int, ...]) -> Iterator[SpacePart]:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        for key, inner in enumerate(space.spaces) if isinstance(space, spaces.Tuple) else space.spaces.items():
            yield from _parts(inner, (*path, key))
        return
    starts: Any
    counts: Any
    match space:
        case spaces.Discrete():
            starts, counts = space.start, space.n
        case spaces.MultiDiscrete():
            starts, counts = space.start, space.nvec
        case spaces.MultiBinary():
            starts, counts = np.zeros(space.shape, int), np.full(space.shape, 2)
        case spaces.Box() if np.dtype(space.dtype).kind in "biu" and space.is_bounded():
            starts = space.low.astype(object)
            counts = space.high.astype(object) - starts + 1
        case spaces.Box():
            starts = counts = []
        case _:
            raise LearnloopError(
                f"The environment has a {type(space).__name__} space. Wrap it to give Discrete, MultiDiscrete, "
                "MultiBinary or Box, or a Tuple or Dict of those."
            )
    shape = tuple(map(int, space.shape or ()))
    if math.prod(shape) > _MOST_NUMBERS:
        raise LearnloopError(
            f"The environment has a space of {math.prod(shape):,} numbers, and the limit is {_MOST_NUMBERS:,}. "
            "Wrap it to give a short description in place of a picture."
        )
    ranges = tuple((int(start), int(count)) for start, count in zip(np.ravel(starts), np.ravel(counts), strict=True))
    yield SpacePart(path, shape, ranges, isinstance(space, spaces.Box))
