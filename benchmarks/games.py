"""Alpha-beta against plain minimax, and the learned evaluation at Connect Four.

python benchmarks/games.py [exact] [learned] [clock]
"""

import math
import sys
import time
from functools import cache

from learnloop.reinforcement.games import ConnectFour, NoughtsAndCrosses, best_move, match, searcher, self_play

SEEDS = (100, 101, 102)


def exact():
    game, values = NoughtsAndCrosses(), {}

    def minimax(board):
        if (outcome := game.outcome(board)) is not None:
            return outcome
        if board not in values:
            values[board] = max([-minimax(game.play(board, move)) for move in game.moves(board)])
        return values[board]

    minimax(game.start())
    agreed = kept = 0
    for board, value in values.items():
        best = best_move(game, board)
        agreed += best.value == (value and value * math.inf)
        kept += -minimax(game.play(board, best.move)) == value
    print(f"Of all {len(values):,} open positions, the value is minimax's in {agreed:,}; the move keeps it in {kept:,}")


@cache
def evaluation(seed):
    return self_play(ConnectFour(), seed=seed, judged=2)


def learned():
    game = ConnectFour()
    for seed in SEEDS:
        players = searcher(game, evaluation(seed), depth=4), searcher(game, depth=4)
        print(f"Seed {seed}, both 4 moves ahead: {match(game, *players, games=200, opening=3, seed=seed)}", flush=True)


def clock():
    game, started = ConnectFour(), time.perf_counter()
    guided = evaluation(SEEDS[0])
    print(f"Self-play took {time.perf_counter() - started:.1f} s")
    players = searcher(game, guided, seconds=0.02), searcher(game, seconds=0.02)
    print(f"Both 20 ms a move: {match(game, *players, games=100, opening=3, seed=SEEDS[0])}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("exact", "clock", "learned"):
        {"exact": exact, "learned": learned, "clock": clock}[part]()
