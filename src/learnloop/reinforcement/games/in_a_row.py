"""Games won by making a straight line: noughts and crosses, and Connect Four."""

from itertools import accumulate, pairwise, product
from typing import NamedTuple

from learnloop.arguments import check_whole
from learnloop.errors import LearnloopError

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_UNITS = (1, 16)  # What a mark of each player adds to a line's tally.


class Board(NamedTuple):
    """Each player's cells as bits, counted from the top left, and whose turn it is.

    `tallies` has a byte for each line that could win: its crosses, plus 16 times its noughts. So one addition updates
    every line through a cell, and finding the lines of any kind is a search of a few bytes.
    """

    crosses: int
    noughts: int
    turn: int
    tallies: bytes


class InARow:
    """Players take turns to mark a cell, and the first with `length` in a line wins. X starts.

    A move is a cell, counted from 0 along the rows. With `gravity` it is a column, and the mark falls.
    """

    def __init__(self, rows: int, columns: int, length: int, gravity: bool = False) -> None:
        check_whole(rows, "rows", least=1, most=15)
        check_whole(columns, "columns", least=1, most=15)
        check_whole(length, "length", least=2, most=max(rows, columns))
        self.rows, self.columns, self.length, self.gravity = rows, columns, length, gravity
        self.name = f"{length} in a row on {rows} by {columns}" + " with gravity" * gravity
        cells = range(rows * columns)
        self._full = (1 << len(cells)) - 1
        # Lines that span the same rows are of one kind, and with gravity some kinds are worth far more than others.
        kinds: dict[tuple[int, int], list[int]] = {}
        for (down, across), row, column in product(_DIRECTIONS, range(rows), range(columns)):
            if row + down * (length - 1) < rows and 0 <= column + across * (length - 1) < columns:
                line = sum(1 << (row + down * step) * columns + column + across * step for step in range(length))
                kinds.setdefault((down, row) if across else (down, -1), []).append(line)
        self._lines = [line for lines in kinds.values() for line in lines]
        self._kinds = list(pairwise(accumulate(map(len, kinds.values()), initial=0)))
        self._through = [int.from_bytes(bytes(line >> cell & 1 for line in self._lines)) for cell in cells]
        self._bottom = sum(1 << cell for cell in cells[-columns:])
        self._odd_rows = sum(self._bottom >> up * columns for up in range(0, rows, 2))
        # The cells that a move may fill, in the order in which it would.
        fills = [cells[column::columns][::-1] for column in range(columns)] if gravity else [[cell] for cell in cells]
        self._fills = dict(enumerate(fills))
        self._by_promise = sorted(
            self._fills, key=lambda move: -sum(self._through[cell].bit_count() for cell in self._fills[move])
        )

    def start(self) -> Board:
        return Board(0, 0, 0, bytes(len(self._lines)))

    def moves(self, board: Board) -> list[int]:
        taken = board.crosses | board.noughts
        return [move for move in self._by_promise if not taken >> move & 1]  # A column's number is its top cell's.

    def play(self, board: Board, move: int) -> Board:
        crosses, noughts, turn, tallies = board
        taken = crosses | noughts
        for cell in self._fills.get(move, ()):
            if not taken >> cell & 1:
                tallies = (int.from_bytes(tallies) + _UNITS[turn] * self._through[cell]).to_bytes(len(tallies))
                if turn:
                    return Board(crosses, noughts | 1 << cell, 0, tallies)
                return Board(crosses | 1 << cell, noughts, 1, tallies)
        raise LearnloopError(f"{move!r} is not a legal move. Choose from {sorted(self.moves(board))}.")

    def outcome(self, board: Board) -> int | None:
        if self.length * _UNITS[1 - board.turn] in board.tallies:
            return -1
        return 0 if board.crosses | board.noughts == self._full else None

    def features(self, board: Board) -> list[int]:
        """Count, for the player to move and then the other, open lines by their marks, and cells that would win.

        With gravity, who must give way depends on who started, and on whether such a cell is on an odd row.
        """
        taken, count = board.crosses | board.noughts, board.tallies.count
        in_reach = taken >> self.columns | self._bottom if self.gravity else self._full
        units = _UNITS[board.turn], _UNITS[1 - board.turn]
        threats = [self._winning_cells(board, unit) & ~taken for unit in units]
        counts = [board.turn, taken.bit_count()]
        for unit, own, other in zip(units, threats, reversed(threats), strict=True):
            counts += [count(marks * unit, *kind) for marks in range(1, self.length - 1) for kind in self._kinds]
            later = own & ~in_reach
            first = later & ~self._above(other & ~in_reach)  # The column would not get past the other's.
            groups = own & in_reach, later, first & self._odd_rows, first & ~self._odd_rows, own & own >> self.columns
            counts += [cells.bit_count() for cells in groups]
        return counts

    def _winning_cells(self, board: Board, unit: int) -> int:
        """Return the cells of the lines that lack one of a player's marks."""
        cells, at = 0, -1
        while (at := board.tallies.find((self.length - 1) * unit, at + 1)) >= 0:
            cells |= self._lines[at]
        return cells

    def _above(self, cells: int) -> int:
        above = 0
        while cells := cells >> self.columns:
            above |= cells
        return above

    def draw(self, board: Board) -> str:
        """Return the board as text, with the moves numbered from 1."""
        width = len(str(len(self._fills)))

        def mark(cell: int) -> str:
            empty = "." if self.gravity else str(cell + 1)
            return "X" if board.crosses >> cell & 1 else "O" if board.noughts >> cell & 1 else empty

        lines = [[mark(row * self.columns + column) for column in range(self.columns)] for row in range(self.rows)]
        if self.gravity:
            lines.append([str(move + 1) for move in self._fills])
        return "\n".join("  " + " ".join(text.rjust(width) for text in line) for line in lines)


class NoughtsAndCrosses(InARow):
    def __init__(self) -> None:
        super().__init__(rows=3, columns=3, length=3)
        self.name = "noughts and crosses"


class ConnectFour(InARow):
    def __init__(self) -> None:
        super().__init__(rows=6, columns=7, length=4, gravity=True)
        self.name = "Connect Four"
