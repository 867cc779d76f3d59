"""One cost: a number, or a SQL expression that can read its own row and nothing else."""

import math
import numbers
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.errors import LearnloopError

_TOKEN = re.compile(
    r"""(?<!\w)'(?:[^'\\]|'')*' | "(?:[^"]|"")+" | `[^`]+` | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w) | [^\W\d]\w*
    | <= | >= | <> | != | == | :: | (?!--|/\*)[-+*/%(),<>=] | \s+""",
    re.VERBOSE,
)
# Polars may open a subquery's files while it is still parsing, so these are refused before it sees them.
_QUERY_WORDS = {"select", "with", "values", "table", "over", "exists", "unnest"}
_WORD = r"'(?:[^']|'')*'"
_EQUALS = "(?:=|==|<>|!=)"
_COMPARISONS = (  # In screened SQL: a name, and the words that it is compared with.
    rf"(?P<name>\w+)(?: \))? (?P<words>{_EQUALS} {_WORD}|(?:NOT )?IN \((?: {_WORD}(?: ,)?)+)",
    rf"(?P<words>{_WORD}) {_EQUALS} (?P<name>\w+)",
    rf"\bCASE (?P<name>\w+)(?P<words>(?: WHEN {_WORD} THEN [^']*?(?= WHEN| ELSE| END))+)",
)
_HOW = 'Write a number, or an expression such as "0.6 * amount"; put a name with spaces in `backticks`.'


@dataclass(frozen=True)
class Formula:
    """`place` names the cost in messages. `columns` maps each name in `expression` to the user's column."""

    place: str
    written: str
    expression: pl.Expr | float
    columns: dict[str, str] = field(default_factory=dict)
    how: str = _HOW  # What messages say to write instead.
    levels: tuple[tuple[str, str], ...] = ()  # Each column that is compared with a word, and that word.

    @property
    def words(self) -> list[str]:
        """The text that the expression has in single quotes."""
        return _words(self.written)

    @classmethod
    def parse(cls, cost: Any, place: str, how: str = _HOW) -> "Formula":
        if isinstance(cost, numbers.Real | Decimal) and not isinstance(cost, bool) and math.isfinite(cost):
            return cls(place, f"{float(cost):g}", float(cost))
        if not isinstance(cost, str):
            raise LearnloopError(f"{place} is {cost!r}, which is not a finite number. {how}")
        sql, quoted = _screened(cost, place, how)
        try:
            expression = pl.sql_expr(sql)
        except pl.exceptions.PolarsError as error:
            raise LearnloopError(f"{place}, {cost!r}, cannot be read: {_reason(error)}. {how}") from error
        if expression.meta.has_multiple_outputs():
            raise _beyond_the_row(cost, place)
        columns = {name: quoted.get(name, name) for name in expression.meta.root_names()}
        return cls(place, cost, expression, columns, how, tuple(_levels(sql, columns)))

    def values(self, columns: dict[str, pl.Series], rows: Ints) -> Floats:
        """Return the cost for each row of `columns`. `rows` has their positions in the user's table."""
        if isinstance(self.expression, float):
            return np.full(len(rows), self.expression)
        if not len(rows):
            return np.empty(0)
        frame = pl.DataFrame({own: columns[name] for own, name in self.columns.items()})
        try:
            if not self.expression.meta.is_row_separable(schema=frame.schema):
                raise _beyond_the_row(self.written, self.place)
            result = frame.select(self.expression).to_series()
        except pl.exceptions.PolarsError as error:
            raise LearnloopError(
                f"{self.place}, {self.written!r}, cannot be worked out: {_reason(error)}. {self._kinds(columns)}"
            ) from error
        if not (result.dtype.is_numeric() or result.dtype in (pl.Boolean, pl.Null)):
            raise LearnloopError(f"{self.place}, {self.written!r}, does not give numbers. {self._kinds(columns)}")
        values = np.broadcast_to(result.cast(pl.Float64).to_numpy(), len(rows))
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            raise self._blank(rows[bad], [name for name in self.columns.values() if columns[name][int(bad[0])] is None])
        return values

    def _kinds(self, columns: dict[str, pl.Series]) -> str:
        others = [name for name in self.columns.values() if not columns[name].dtype.is_numeric()]
        if others and columns[others[0]].dtype.is_temporal():
            return f"Column {others[0]!r} holds dates or times. Compare it with one written as DATE '2024-01-31'."
        return f"Column {others[0]!r} does not hold numbers. Mend it, or the expression." if others else self.how

    def _blank(self, rows: Ints, blank_columns: list[str]) -> LearnloopError:
        where = f"in row {rows[0] + 1:,}" + (f" and {len(rows) - 1:,} more" if len(rows) > 1 else "")
        if not blank_columns:
            cure = "Look for a division by zero, or a CASE with no ELSE."
            return LearnloopError(f"{self.place}, {self.written!r}, is blank or infinite {where}. {cure}")
        name = blank_columns[0]
        return LearnloopError(
            f"{self.place}, {self.written!r}, is blank {where}, where {name!r} has no usable value. "
            f"Fill those cells, or give a default: COALESCE({name if name.isidentifier() else f'`{name}`'}, 0)."
        )


def _words(sql: str) -> list[str]:
    return [token[1:-1].replace("''", "'") for token in _TOKEN.findall(sql) if token.startswith("'")]


def _levels(sql: str, columns: dict[str, str]) -> Iterator[tuple[str, str]]:
    for pattern in _COMPARISONS:
        for found in re.finditer(pattern, sql, re.IGNORECASE):
            if found["name"] in columns:
                yield from ((columns[found["name"]], word) for word in _words(found["words"]))


def _screened(cost: str, place: str, how: str) -> tuple[str, dict[str, str]]:
    """Return SQL that is one expression with no query in it, and the quoted names that were replaced in it."""
    tokens: list[str] = []
    quoted: dict[str, str] = {}
    at = depth = 0
    while at < len(cost):
        match = _TOKEN.match(cost, at)
        depth += (cost[at] == "(") - (cost[at] == ")")
        if not match or depth < 0 or (cost[at] == "," and not depth):
            raise LearnloopError(f"{place}, {cost!r}, cannot be read from {cost[at:]!r}. {how}")
        token, at = match.group(), match.end()
        if token.casefold() in _QUERY_WORDS or (token.casefold() == "from" and tokens[-1:] in ([], ["("])):
            raise _beyond_the_row(cost, place)
        if token[0] in '"`':  # Polars would take a name such as ^a$ or * for a pattern.
            quoted[stand_in := f"_quoted_{len(quoted)}"] = token[1:-1].replace(token[0] * 2, token[0])
            token = stand_in
        elif re.fullmatch(r"\d*\.\d*", token):  # Or it would be a decimal, and 1.0 / 3 cut to a few digits.
            token += "0e0"
        if not token.isspace():
            tokens.append(token)
    # In brackets, "0.6 amount" is an error rather than 0.6 under the name "amount".
    return f"({' '.join(tokens)})", quoted


def _beyond_the_row(cost: str, place: str) -> LearnloopError:
    return LearnloopError(
        f"{place}, {cost!r}, reads more than its own row. It may use the row's columns, and no query, total or "
        "window. Put the value in a column, or in `backticks` if it is one."
    )


def _reason(error: Exception) -> str:
    return re.sub(r"^sql parser error: | at Line: \d+.*", "", str(error).split("\n")[0]).rstrip(".")
