import itertools
import math
import random
from functools import cache

import pytest
from worlds import Nim

import learnloop as ll
from learnloop.reinforcement.games import ConnectFour, InARow, NoughtsAndCrosses, alpha_beta, best_move


def minimax(game, position, depth, evaluate):
    if (outcome := game.outcome(position)) is not None:
        return outcome and outcome * math.inf
    if not depth:
        return evaluate(position)
    return max(-minimax(game, game.play(position, move), depth - 1, evaluate) for move in game.moves(position))


def noise(position):
    return hash(position[:3] if isinstance(position, tuple) else (position,)) % 41 - 20


@pytest.mark.parametrize("evaluation", [noise, None])
@pytest.mark.parametrize(
    ("game", "depth"), [(ConnectFour(), 3), (InARow(4, 4, 3, gravity=True), 5), (NoughtsAndCrosses(), 4), (Nim(), 6)]
)
def test_value_and_move_are_those_of_plain_minimax(game, depth, evaluation):
    rng, evaluate = random.Random(0), evaluation or (lambda _: 0)
    for _ in range(4):
        position = game.start()
        while game.outcome(position) is None:
            best = best_move(game, position, evaluation=evaluation, depth=depth)
            assert best.value == minimax(game, position, depth, evaluate)
            assert best.value == -minimax(game, game.play(position, best.move), depth - 1, evaluate)
            position = game.play(position, rng.choice(game.moves(position)))


@pytest.mark.parametrize("turn", [0, 1])
def test_no_line_of_play_beats_it_at_noughts_and_crosses(turn):
    game = NoughtsAndCrosses()

    @cache
    def worst(board):
        if (outcome := game.outcome(board)) is not None:
            return outcome if board.turn == turn else -outcome
        moves = [best_move(game, board, depth=9).move] if board.turn == turn else game.moves(board)
        return min(worst(game.play(board, move)) for move in moves)

    assert worst(game.start()) == 0


def test_it_prunes_and_stops_once_the_game_is_solved():
    best = best_move(game := NoughtsAndCrosses(), game.start(), seconds=1e6)
    assert (best.value, best.proven, best.depth) == (0, True, 9)
    assert best.positions < 549_946 / 50  # The whole tree has that many.


def test_it_wins_soonest_and_loses_slowest():
    game, board = NoughtsAndCrosses(), NoughtsAndCrosses().start()
    for move in (0, 1, 4):
        board = game.play(board, move)
    lost = best_move(game, board, depth=9)
    assert (lost.move, lost.value) == (8, -math.inf)
    assert best_move(game, game.play(board, 2), depth=9).move == 8


@pytest.mark.parametrize("ticks", [0.5, 300, 3000])
def test_when_time_is_up_the_last_whole_search_stands(ticks, monkeypatch):
    game, clock = ConnectFour(), itertools.count()
    monkeypatch.setattr(alpha_beta, "time", type("Clock", (), {"monotonic": clock.__next__}))
    hurried = best_move(game, game.start(), evaluation=noise, seconds=ticks)
    assert next(clock) <= max(ticks, 7) + 3
    assert hurried == best_move(game, game.start(), evaluation=noise, depth=hurried.depth)
    assert not hurried.proven


def changed(**methods):
    return type("Changed", (Nim,), methods)()


@pytest.mark.parametrize(
    ("game", "position", "options", "message"),
    [
        (Nim, 5, {}, r"Give an instance: Nim\(\)"),
        ("nim", 5, {}, "no method 'start'"),
        (changed(start=lambda _: []), 5, {}, "must be hashable"),
        (changed(outcome=lambda *_: None), 1, {}, "neither a move nor an outcome at 0"),
        (Nim(), 0, {}, "The game is over"),
        (Nim(), 5, {"seconds": 0}, "time allowed is 0"),
        (Nim(), 5, {"depth": 0}, "depth is 0"),
        (Nim(), 5, {"evaluation": lambda _: math.nan}, "gave nan"),
        (Nim(), 5, {"evaluation": lambda _: None}, "gave None"),
    ],
)
def test_mistakes_are_named(game, position, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        best_move(game, position, **options)
