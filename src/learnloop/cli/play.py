import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from learnloop.cli.finishing import check_outputs, finish
from learnloop.cli.options import ModelFile, ReportFile, Seed
from learnloop.cli.printing import AsJson, show
from learnloop.errors import LearnloopError
from learnloop.wording import suggestion

if TYPE_CHECKING:
    from learnloop.reinforcement.games.in_a_row import Board, InARow


def play(
    name: Annotated[str, Argument(metavar="GAME", help="noughts-and-crosses or connect-four.")],
    model: Annotated[Path | None, Argument(metavar="[MODEL]", help="An evaluation, saved by --learn.")] = None,
    second: Annotated[bool, Option("--second", help="Let the computer start.")] = False,
    seconds: Annotated[float | None, Option(metavar="N", help="The computer's time for a move. [default: 1]")] = None,
    depth: Annotated[int | None, Option(help="The most moves that it looks ahead. 1 or 2 makes an easy game.")] = None,
    learn: Annotated[bool, Option("--learn", help="Do not play: learn an evaluation by self-play.")] = False,
    games: Annotated[int, Option(help="How many games --learn plays.")] = 2000,
    output: ModelFile = None,
    report: ReportFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Play noughts and crosses or Connect Four against alpha-beta search."""
    from learnloop.loading import load
    from learnloop.reinforcement.games import ConnectFour, GameEvaluation, NoughtsAndCrosses, best_move, self_play

    known = {"noughts-and-crosses": NoughtsAndCrosses, "tic-tac-toe": NoughtsAndCrosses, "connect-four": ConnectFour}
    if (name := name.lower()) not in known:
        raise LearnloopError(f"There is no game {name!r}. {suggestion(name, known)}")
    game = known[name]()
    if learn:
        if model:
            raise LearnloopError(f"--learn starts afresh, and reads no model. To save one there, write -o {model}.")
        check_outputs([], output := output or Path(f"{name}.model"), report)
        finish(self_play(game, games=games, seed=seed), output, report, as_json, then=("play", name, "{model}"))
        return
    if output or report or as_json:
        raise LearnloopError("-o, --report and --json describe a learned evaluation. Add --learn, or leave them out.")
    if not isinstance(evaluation := load(model) if model else None, GameEvaluation | None):
        raise LearnloopError(f"{model} is not a game's evaluation. Make one with `learnloop play {name} --learn`.")
    evaluate = evaluation.of(game) if evaluation else None

    board, yours = game.start(), not second
    show(
        f"You are {'O' if second else 'X'}. Type the number of a {'column' if game.gravity else 'cell'}, or q to stop."
    )
    while (outcome := game.outcome(board)) is None:
        if not yours:
            best = best_move(game, board, evaluation=evaluate, seconds=seconds, depth=depth)
            show(f"I play {best.move + 1}." + " I see a win." * (best.value == math.inf and best.depth > 1))
            board = game.play(board, best.move)
        elif (move := _ask(game, board)) is None:
            show("\nStopped.")
            return
        else:
            board = game.play(board, move)
        yours = not yours
    show(f"\n{game.draw(board)}\n\n" + ("A draw." if not outcome else "I win." if yours else "You win."))


def _ask(game: "InARow", board: "Board") -> int | None:
    """Return the person's move, or None if they stop."""
    legal = {str(move + 1): move for move in sorted(game.moves(board))}
    show(f"\n{game.draw(board)}\n")
    while True:
        print("Your move: ", end="", flush=True)
        if not (line := sys.stdin.readline()) or (answer := line.strip().lower()) in ("q", "quit", "exit"):
            return None
        if answer in legal:
            return legal[answer]
        show(f"Choose from {', '.join(legal)}.")
