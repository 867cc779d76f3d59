"""What search asks of a game."""

from collections.abc import Hashable, Sequence
from typing import Protocol, TypeVar

from learnloop.errors import LearnloopError
from learnloop.wording import listing

Position = TypeVar("Position", bound=Hashable)
Move = TypeVar("Move")

LONGEST_GAME = 1000  # In matches and self-play, a game that is not over after this many moves is drawn.


class Game(Protocol[Position, Move]):
    """Two players take turns, with nothing hidden and no chance. One who cannot move needs a move that passes.

    A position is hashable and never changes, and holds all that bears on the rest of the game.
    """

    def start(self) -> Position: ...

    def moves(self, position: Position, /) -> Sequence[Move]:
        """Return the legal moves of a game that goes on. Search is quickest if the likely best come first."""

    def play(self, position: Position, move: Move, /) -> Position: ...

    def outcome(self, position: Position, /) -> float | None:
        """Return 1, 0 or -1 if the player to move has won, drawn or lost, or None if the game goes on."""


class LearnableGame(Game[Position, Move], Protocol):
    def features(self, position: Position, /) -> Sequence[float]:
        """Describe a position as the player to move sees it, always in as many numbers."""


def check_game(game: Game[Position, Move], *further: str) -> None:
    """Refuse what does not follow the protocol, or lacks one of the `further` methods."""
    if isinstance(game, type):
        raise LearnloopError(f"The game is a class. Give an instance: {game.__name__}().")
    if missing := [name for name in ("start", "moves", "play", "outcome", *further) if not hasattr(game, name)]:
        raise LearnloopError(f"The game has no method {listing(missing)}. Add it, or give one such as ConnectFour().")
    try:
        hash(game.start())
    except TypeError as error:
        raise LearnloopError(f"A position must be hashable ({error}). Use tuples, strings or numbers.") from error


def legal_moves(game: Game[Position, Move], position: Position) -> Sequence[Move]:
    if not len(moves := game.moves(position)):
        raise LearnloopError(
            f"The game has neither a move nor an outcome at {position!r}. Give it an outcome, or a move that passes."
        )
    return moves


def game_name(game: object) -> str:
    return str(getattr(game, "name", type(game).__name__))
