"""Learning an evaluation by self-play. Tesauro (1995), Temporal Difference Learning and TD-Gammon."""

import math
from typing import Any

import numpy as np

from learnloop.arguments import check_seed, check_whole
from learnloop.arrays import Floats
from learnloop.errors import LearnloopError
from learnloop.models.layers import AdamW, Tape, as_layers, backward, forward, initialise, parameter_count
from learnloop.reinforcement.games.alpha_beta import DEEPEST
from learnloop.reinforcement.games.evaluation import GameEvaluation, PositionNetwork
from learnloop.reinforcement.games.game import LONGEST_GAME, LearnableGame, check_game, game_name, legal_moves
from learnloop.reinforcement.games.matches import match, searcher

_HIDDEN = 32
_ROUNDS = 100
_EPSILON = 0.05
_LONGEST_OPENING = 8  # Random moves, without which it would only know the games that it likes to play.
_LAMBDA = 0.6
_RATE, _DECAY, _BATCH = 0.01, 0.2, 64


def self_play(
    game: LearnableGame[Any, Any], *, games: int = 2000, seed: int = 0, depth: int = 3, judged: int = 100
) -> GameEvaluation:
    """Learn an evaluation for `best_move` from the game's `features`, knowing nothing of it but the rules.

    Args:
        game: Anything that follows `LearnableGame`.
        games: How many games to learn from.
        seed: Seeds the network, the exploration and the openings of the match.
        depth: How far both sides look ahead in the match that judges it, against the same search with no evaluation.
        judged: How many games that match has.
    """
    check_game(game, "features")
    check_whole(games, "games", least=1)
    check_seed(seed)
    check_whole(depth, "depth", least=1, most=DEEPEST)
    check_whole(judged, "judged", least=2)
    learner = _Learner(game, np.random.default_rng(seed))
    ends = np.unique(np.linspace(0, games, _ROUNDS + 1).astype(int))
    errors = [
        learner.learn(int(count), _RATE * (1 - 0.9 * done / games))
        for done, count in zip(ends, np.diff(ends), strict=False)
    ]
    network = learner.network()
    players = searcher(game, network.of(game), depth=depth), searcher(game, depth=depth)
    score = match(game, *players, games=judged, seed=seed)
    return GameEvaluation(network, games, depth, score, ends[1:], np.array(errors))


def lambda_returns(best: list[float], explored: list[bool], outcome: float, weight: float) -> list[float]:
    """Return each position's target, for its player to move: the next one's, blended with its own `best` move's value.

    `outcome` is that of the position after the last. What follows a random move says nothing of the best one.

    >>> lambda_returns([0.0, 1.0], [False, False], outcome=-1, weight=0.5)
    [-0.5, 1.0]
    """
    targets, later = [], outcome
    for value, at_random in zip(reversed(best), reversed(explored), strict=True):
        targets.append(later := value if at_random else (1 - weight) * value - weight * later)
    return targets[::-1]


class _Learner:
    """Plays both sides by looking one move ahead, and moves its evaluation towards what followed."""

    def __init__(self, game: LearnableGame[Any, Any], rng: np.random.Generator) -> None:
        self._game, self._rng = game, rng
        seen = self._features([position for _ in range(20) for position in self._random_game()])
        self._centre, self._spread = seen.mean(axis=0), np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1)
        self._sizes = (seen.shape[1], _HIDDEN, 1)
        self._parameters, self._gradient = np.zeros((2, parameter_count(self._sizes)), np.float32)
        self._layers = as_layers(self._parameters, self._sizes)
        initialise(self._layers, rng)
        self._optimiser = AdamW(self._parameters, _DECAY)

    def learn(self, games: int, rate: float) -> float:
        """Play some games and learn from them. Return the squared error with which it had foretold their outcomes."""
        played = [self._play() for _ in range(games)]
        inputs = self._inputs([position for positions, _, _ in played for position in positions])
        targets, outcomes = (np.concatenate([each[part] for each in played])[:, None] for part in (1, 2))
        error = float(np.mean((np.tanh(forward(self._layers, inputs)) - outcomes) ** 2))
        into = as_layers(self._gradient, self._sizes)
        for rows in np.array_split(self._rng.permutation(len(inputs)), math.ceil(len(inputs) / _BATCH)):
            # The slope of the cross-entropy, which unlike that of the squared error does not vanish near 1 or -1.
            slope = np.tanh(forward(self._layers, inputs[rows], tape := Tape([], []))) - targets[rows]
            backward(self._layers, tape, (slope / len(rows)).astype(np.float32), into)
            self._optimiser.step(self._gradient, rate)
        return error

    def network(self) -> PositionNetwork:
        """Return a copy with the scaling folded into its first layer."""
        parameters = self._parameters.astype(np.float64)
        weights, bias = as_layers(parameters, self._sizes)[0]
        weights /= self._spread[:, None]
        bias -= self._centre @ weights
        return PositionNetwork(game_name(self._game), parameters, self._sizes)

    def _play(self) -> tuple[list[Any], list[float], Floats]:
        """Return a game's positions, with each one's target and final outcome."""
        game, position = self._game, self._game.start()
        positions: list[Any] = []
        best, explored, opening = [], [], self._rng.integers(_LONGEST_OPENING + 1)
        while (outcome := game.outcome(position)) is None and len(positions) < LONGEST_GAME:
            options = [game.play(position, move) for move in legal_moves(game, position)]
            worth = -self._values(options)
            choice = int(self._rng.choice(np.flatnonzero(worth == worth.max())))
            if len(positions) < opening or self._rng.random() < _EPSILON:
                choice = int(self._rng.integers(len(options)))
            positions.append(position)
            best.append(float(worth.max()))
            explored.append(bool(worth[choice] < worth.max()))
            position = options[choice]
        last = float(np.sign(outcome or 0))
        outcomes = last * (-1.0) ** np.arange(len(positions), 0, -1)
        return positions, lambda_returns(best, explored, last, _LAMBDA), outcomes

    def _values(self, positions: list[Any]) -> Floats:
        values = np.sign(np.array([self._game.outcome(position) for position in positions], float))
        if len(going := np.flatnonzero(np.isnan(values))):
            guesses = forward(self._layers, self._inputs([positions[index] for index in going]))[:, 0]
            values[going] = 0.999 * np.tanh(guesses)  # So that a win in hand beats the surest hope of one.
        return values

    def _random_game(self) -> list[Any]:
        game, position = self._game, self._game.start()
        positions: list[Any] = []
        while game.outcome(position) is None and len(positions) < LONGEST_GAME:
            positions.append(position)
            moves = legal_moves(game, position)
            position = game.play(position, moves[int(self._rng.integers(len(moves)))])
        if not positions:
            raise LearnloopError("The game is over at its start. `outcome` must return None while it goes on.")
        return positions

    def _inputs(self, positions: list[Any]) -> Floats:
        return ((self._features(positions) - self._centre) / self._spread).astype(np.float32)

    def _features(self, positions: list[Any]) -> Floats:
        described = [self._game.features(position) for position in positions]
        try:
            if (features := np.array(described, float)).ndim == 2 and np.isfinite(features).all():
                return features
        except (TypeError, ValueError):
            pass
        raise LearnloopError("The game's `features` must give a flat list of finite numbers, always of one length.")
