"""Game-tree search for two players, with an evaluation that is given or learned by self-play."""

from learnloop.reinforcement.games.alpha_beta import BestMove, best_move
from learnloop.reinforcement.games.evaluation import GameEvaluation, MatchScore
from learnloop.reinforcement.games.game import Game, LearnableGame
from learnloop.reinforcement.games.in_a_row import ConnectFour, InARow, NoughtsAndCrosses
from learnloop.reinforcement.games.matches import match, searcher
from learnloop.reinforcement.games.training import self_play

__all__ = [
    "BestMove",
    "ConnectFour",
    "Game",
    "GameEvaluation",
    "InARow",
    "LearnableGame",
    "MatchScore",
    "NoughtsAndCrosses",
    "best_move",
    "match",
    "searcher",
    "self_play",
]
