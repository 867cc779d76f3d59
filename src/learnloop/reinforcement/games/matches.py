"""Playing two players against each other."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from learnloop.arguments import check_whole
from learnloop.errors import LearnloopError
from learnloop.evaluation.bootstrap import share_estimate
from learnloop.reinforcement.games.alpha_beta import Evaluation, best_move
from learnloop.reinforcement.games.evaluation import MatchScore
from learnloop.reinforcement.games.game import LONGEST_GAME, Game, Move, Position, check_game, legal_moves


def searcher(
    game: Game[Position, Move], evaluation: Evaluation = None, *, seconds: float | None = None, depth: int | None = None
) -> Callable[[Position], Move]:
    """Return a player that takes `best_move` with these settings."""
    return lambda position: best_move(game, position, evaluation=evaluation, seconds=seconds, depth=depth).move


def match(
    game: Game[Position, Move],
    player: Callable[[Position], Move],
    opponent: Callable[[Position], Move],
    *,
    games: int = 100,
    opening: int = 2,
    seed: int = 0,
) -> MatchScore:
    """Return how `player` fares. Games go in pairs, from the same `opening` random moves with the sides changed."""
    check_game(game)
    check_whole(games, "games", least=2)
    check_whole(opening, "opening")
    check_whole(seed, "seed")
    rng, outcomes = random.Random(int(seed)), np.zeros(games)
    for index in range(0, games, 2):
        start = _opening(game, opening, rng)
        outcomes[index] = _play_out(game, start, player, opponent)
        if index + 1 < games:
            outcomes[index + 1] = -_play_out(game, start, opponent, player)
    share = share_estimate(outcomes > 0, units=np.arange(games) // 2)
    return MatchScore(int((outcomes > 0).sum()), int((outcomes == 0).sum()), int((outcomes < 0).sum()), share)


def _opening(game: Game[Position, Move], moves: int, rng: random.Random) -> Position:
    """Play at random, stopping short of any move that would end the game."""
    position = game.start()
    for _ in range(moves):
        following = game.play(position, rng.choice(legal_moves(game, position)))
        if game.outcome(following) is not None:
            break
        position = following
    return position


def _play_out(game: Game[Position, Move], position: Position, *players: Callable[[Any], Move]) -> float:
    """Return the outcome for the first of the players."""
    for turn in range(LONGEST_GAME):
        if (outcome := game.outcome(position)) is not None:
            return -outcome if turn % 2 else outcome
        if (move := players[turn % 2](position)) not in (legal := legal_moves(game, position)):
            raise LearnloopError(f"A player chose {move!r}, which is not legal. It must return one of {legal!r:.80}.")
        position = game.play(position, move)
    return 0
