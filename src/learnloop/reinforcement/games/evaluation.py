"""What `self_play` returns."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate
from learnloop.findings import Finding, noticed
from learnloop.frozen import frozen
from learnloop.models.layers import as_layers, forward
from learnloop.reinforcement.games.game import game_name
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Curve, Plot, Report, Section, Stat, Stats, Tone
from learnloop.result import Result


@frozen
class MatchScore:
    wins: int
    draws: int
    losses: int
    win_rate: Estimate

    def __str__(self) -> str:
        rate = self.win_rate
        return (
            f"won {self.wins:,}, drew {self.draws:,} and lost {self.losses:,}: "
            f"{rate.value:.0%} won (95% interval {rate.low:.0%} to {rate.high:.0%})"
        )


@frozen
class PositionNetwork:
    """A perceptron from a game's features to the outcome that the player to move can expect, from -1 to 1."""

    game: str
    parameters: Floats
    sizes: tuple[int, ...]

    def of(self, game: Any) -> Callable[[Any], float]:
        if game_name(game) != self.game or len(game.features(game.start())) != self.sizes[0]:
            raise LearnloopError(
                f"This evaluation was learned for {self.game}, with {self.sizes[0]} features, and does not fit this "
                f"game of {game_name(game)}. Learn one for it by self-play."
            )
        layers = as_layers(self.parameters, self.sizes)
        return lambda position: math.tanh(forward(layers, np.array(game.features(position), float))[0])


@frozen
class GameEvaluation(Result):
    """An evaluation learned by self-play, and how search with it fared against the same search with none."""

    network: PositionNetwork
    games: int
    depth: int
    score: MatchScore
    curve_games: Ints
    curve_errors: Floats  # In foretelling the outcomes of games that it had not yet learned from.

    @property
    def scores(self) -> dict[str, Estimate]:
        return {"win_rate": self.score.win_rate}

    @property
    def beats_baseline(self) -> bool:
        """Whether it won clearly more games than it lost, by the sign test."""
        return self.score.wins - self.score.losses > 1.96 * math.sqrt(self.score.wins + self.score.losses)

    @property
    def findings(self) -> tuple[Finding, ...]:
        message = (
            "Search is not clearly stronger with this evaluation. "
            "Give it more games or more telling features, unless the game is small enough for search alone."
        )
        return () if self.beats_baseline else (Finding("no_better_than_baseline", (), message),)

    def of(self, game: Any) -> Callable[[Any], float]:
        """Return the evaluation as a function of this game's positions."""
        return self.network.of(game)

    def page(self) -> Report:
        score, rate = self.score, self.score.win_rate
        stats = [
            Stat("Games won", f"{rate.value:.0%}", f"{rate.low:.0%} to {rate.high:.0%}"),
            Stat("Drawn", f"{score.draws:,}"),
            Stat("Lost", f"{score.losses:,}"),
            Stat("Games of self-play", f"{self.games:,}"),
        ]
        plot = Plot(
            "Foretelling the winner",
            Axis("Games of self-play"),
            Axis("Mean squared error"),
            [Curve(self.curve_games, self.curve_errors)],
            caption="On games not yet learned from. Its opponent improves too, so the error may level off.",
        )
        tone: Tone = "good" if self.beats_baseline else "warning"
        sections = [Section("Learning", [plot]), findings_section(self.findings)]
        return Report(f"An evaluation for {self.network.game}", self._verdict, tone, [Stats(stats)], sections)

    def summary(self) -> dict[str, Any]:
        game = self.network.game
        return {"game": game, "games": self.games, "depth": self.depth, "score": self.score, "findings": self.findings}

    def __str__(self) -> str:
        heading = f"An evaluation for {self.network.game}, learned from {self.games:,} games of self-play."
        return "\n".join([heading, self._verdict, *noticed(self.findings)])

    def __repr__(self) -> str:
        return f"<GameEvaluation for {self.network.game}: {self.score}>"

    @property
    def _verdict(self) -> str:
        return f"Looking {self.depth} moves ahead, against the same search with none, it {self.score}."
