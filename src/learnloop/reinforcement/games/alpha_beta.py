"""Alpha-beta search, one move deeper at a time.

Knuth and Moore (1975), An Analysis of Alpha-Beta Pruning. Values are always for the player to move.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias

from learnloop.arguments import check_seconds, check_whole
from learnloop.errors import LearnloopError
from learnloop.reinforcement.games.evaluation import GameEvaluation
from learnloop.reinforcement.games.game import Game, Move, Position, check_game, legal_moves

# Says how good a position is for the player to move: any finite number, with 0 for even.
Evaluation: TypeAlias = Callable[[Any], float] | GameEvaluation | None

DEEPEST = 200  # Well within Python's limit on recursion.
_MOST_REMEMBERED = 1_000_000


@dataclass(frozen=True)
class BestMove(Generic[Move]):
    """`value` is infinite for a forced win or loss. It is `proven` if it rests on outcomes and on no evaluation."""

    move: Move
    value: float
    depth: int
    proven: bool
    positions: int


def best_move(
    game: Game[Position, Move],
    position: Position,
    *,
    evaluation: Evaluation = None,
    seconds: float | None = None,
    depth: int | None = None,
) -> BestMove[Move]:
    """Return the move that the deepest finished search prefers: the quickest win, or else the slowest loss.

    Args:
        game: Anything that follows `Game`.
        position: One in which the game goes on.
        evaluation: Judges positions where the search stops short of the end. With none they count as even.
        seconds: The time limit; 1 if there is no `depth` either. Looking one move ahead always finishes.
        depth: The most moves to look ahead, counting both players'. Alone, it gives the same answer every time.
    """
    check_game(game)
    if depth is not None:
        check_whole(depth, "depth", least=1, most=DEEPEST)
    if seconds is None:
        seconds = 1.0 if depth is None else math.inf
    if game.outcome(position) is not None:
        raise LearnloopError("The game is over in this position. Check `game.outcome(position)` before searching.")

    deadline = time.monotonic() + (seconds if seconds == math.inf else check_seconds(seconds))
    search = _Search(game, evaluation.of(game) if isinstance(evaluation, GameEvaluation) else evaluation)
    best = search.run(position, 1, math.inf)
    while not best.proven and best.depth < (depth or DEEPEST):
        try:
            deeper = search.run(position, best.depth + 1, deadline)
        except _OutOfTime:
            break
        # If every move loses, the last choice is one whose loss took longest to see.
        move = best.move if deeper.value == -math.inf else deeper.move
        best = BestMove(move, deeper.value, deeper.depth, deeper.proven, deeper.positions)
    return best


class _OutOfTime(Exception):
    pass


class _Search(Generic[Position, Move]):
    """Searches of one position, each of which tries first the moves that the last found best."""

    def __init__(self, game: Game[Position, Move], evaluate: Callable[[Position], float] | None) -> None:
        self._game, self._evaluate = game, evaluate
        self._best: dict[Position, Move] = {}
        self._positions = 0

    def run(self, root: Position, depth: int, deadline: float) -> BestMove[Move]:
        # Bounds serve only at the depth they were found at, so that the answer is exactly that of minimax.
        self._bounds: dict[tuple[Position, int], tuple[float, float]] = {}
        self._refutations: dict[int, Move] = {}
        self._deadline, self._guessed = deadline, False
        value, move = self._best_of(root, depth, -math.inf, math.inf)
        self._best[root] = move
        return BestMove(move, value + 0.0, depth, math.isinf(value) or not self._guessed, self._positions)

    def _value(self, position: Position, depth: int, alpha: float, beta: float) -> float:
        """Return the minimax value if it lies between `alpha` and `beta`, or else a bound beyond the nearer."""
        self._positions += 1
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        if (outcome := self._game.outcome(position)) is not None:
            return math.copysign(math.inf, outcome) if outcome else 0.0
        if not depth and self._evaluate is None:
            self._guessed = True
            return 0.0

        low, high = self._bounds.get((position, depth), (-math.inf, math.inf))
        if low >= beta or low == high:
            return low
        if high <= alpha:
            return high
        if len(self._bounds) > _MOST_REMEMBERED or len(self._best) > _MOST_REMEMBERED:
            self._bounds.clear()
            self._best.clear()

        if depth:
            value, move = self._best_of(position, depth, alpha, beta)
            if value > alpha:
                low, self._best[position] = value, move
            if value < beta:
                high = value
        else:
            low = high = value = self._guess(position)
        self._bounds[position, depth] = low, high
        return value

    def _best_of(self, position: Position, depth: int, alpha: float, beta: float) -> tuple[float, Move]:
        moves = list(legal_moves(self._game, position))
        # A move that refuted one line often refutes its neighbours too.
        for likely in (self._refutations.get(depth), self._best.get(position)):
            if likely is not None and likely in moves:
                moves.insert(0, moves.pop(moves.index(likely)))
        best, chosen = -math.inf, moves[0]
        for move in moves:
            value = -self._value(self._game.play(position, move), depth - 1, -beta, -max(alpha, best))
            if value > best:
                best, chosen = value, move
                if best >= beta:
                    self._refutations[depth] = move
                    break
        return best, chosen

    def _guess(self, position: Position) -> float:
        assert self._evaluate is not None
        self._guessed = True
        value = self._evaluate(position)
        try:
            if math.isfinite(value):
                return float(value)
        except TypeError:
            pass
        raise LearnloopError(f"The evaluation gave {value!r} for {position!r}. It must return a finite number.")
