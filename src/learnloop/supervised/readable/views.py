"""What a readable model shows of itself: values that are saved with it, each of which prints as text."""

from collections.abc import Iterator, Sequence
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, TypeAlias

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.estimate import aligned
from learnloop.frozen import frozen
from learnloop.models.graph import Graph
from learnloop.wording import counted, listing

_MOST_SUMMARY_LINES = 26
_MOST_SUMMARY_VIEWS = 6


def _indented(title: str, lines: Sequence[str]) -> str:
    return "\n".join([title, *(f"  {line}".rstrip() for line in lines)])


def _tabled(title: str, rows: Sequence[Sequence[str]]) -> str:
    return "\n".join([f"{title}:", *aligned(rows)])


@frozen
class Trial:
    name: str
    loss: float
    accuracy: float | None
    share: float  # Of the model.


@frozen
class TrialsView:
    """The families and settings that cross-validation compared, best first."""

    loss_name: str
    trials: tuple[Trial, ...]

    title = "Compared by cross-validation"

    def table(self) -> list[list[str]]:
        rows = [["model", self.loss_name, "accuracy", "share"]] + [
            [trial.name, number(trial.loss), f"{trial.accuracy or 0:.1%}", f"{trial.share:.0%}" if trial.share else ""]
            for trial in self.trials
        ]
        return [row[:2] + row[3:] for row in rows] if self.trials[0].accuracy is None else rows

    def __str__(self) -> str:
        return _tabled(self.title, self.table())


@frozen
class PartsView:
    """The two-class models that make up a one-vs-rest or one-vs-one model."""

    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"Made of {counted(len(self.names), 'two-class model')}: {listing(self.names, 6)}."


@frozen
class FormulaView:
    """`subject` is `bias` plus each term times its weight, in the user's units. The strongest terms come first."""

    subject: str
    bias: float
    weights: dict[str, float]
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        terms = [f"{'-' if weight < 0 else '+'} {abs(weight):.6g} * {term}" for term, weight in self.weights.items()]
        return _indented(f"{self.subject} =", [f"  {self.bias:.6g}", *terms, *self.notes])


@frozen
class TreeView:
    """A tree's nodes, the root first. `children` has each node's two, or -1 twice for a leaf.

    `conditions` has what is true of a row that enters each node, and `sides` a key that is equal for two conditions
    if the deeper implies the other.
    """

    title: str
    children: Ints
    conditions: tuple[str, ...]
    sides: Ints
    answers: tuple[str, ...]
    details: tuple[str, ...]

    def walk(self) -> Iterator[tuple[int, ...]]:
        """Yield the path from the root to each node, depth first."""
        waiting: list[tuple[int, ...]] = [(0,)]
        while waiting:
            yield (path := waiting.pop())
            waiting += [(*path, int(child)) for child in self.children[path[-1], ::-1] if child >= 0]

    @property
    def rules(self) -> list[tuple[str, str]]:
        """The conditions and the answer of each leaf."""
        leaves = (path for path in self.walk() if self.children[path[-1], 0] < 0)
        return [
            (
                " and ".join({self.sides[node]: self.conditions[node] for node in path[1:]}.values()) or "always",
                f"{self.answers[path[-1]]} ({self.details[path[-1]]})",
            )
            for path in leaves
        ]

    def __str__(self) -> str:
        lines = []
        for path in self.walk():
            node, is_leaf = path[-1], self.children[path[-1], 0] < 0
            if node or is_leaf:
                answer = f": {self.answers[node]} ({self.details[node]})" if is_leaf else ""
                lines.append("|   " * (len(path) - 2) + (self.conditions[node] or "always") + answer)
        return _indented(f"{self.title}:", lines)


@frozen
class NeighboursView:
    """`graph` gives each row's nearest places in `rows` and `labels`, and then their distances."""

    graph: Graph
    rows: Ints  # Positions in the table that was learned from.
    labels: Array  # Class indices, or numbers.
    example_row: int
    example: tuple[tuple[int, float, Any], ...]  # The position, distance and label of each of that row's neighbours.

    @property
    def title(self) -> str:
        return f"The nearest of the {len(self.rows):,} stored rows to row {self.example_row:,}, counting from 0"

    def table(self) -> list[list[str]]:
        return [
            ["row", "distance", "label"],
            *([str(row), f"{far:.3f}", str(label)] for row, far, label in self.example),
        ]

    def __str__(self) -> str:
        return _tabled(self.title, self.table())


@frozen
class NetworkView:
    """`graph` gives the hidden layers side by side. The losses are means over the folds, after each of `steps`."""

    graph: Graph
    sizes: tuple[int, ...]
    loss_name: str
    steps: Ints
    training_losses: Floats
    held_out_losses: Floats

    def table(self) -> list[list[str]]:
        names = ["inputs", *(f"hidden {layer}" for layer in range(1, len(self.sizes) - 1)), "outputs"]
        counts = ["", *(f"{(a + 1) * b:,}" for a, b in zip(self.sizes, self.sizes[1:], strict=False))]
        return [["layer", "units", "parameters"], *map(list, zip(names, map(str, self.sizes), counts, strict=True))]

    def __str__(self) -> str:
        curve = [["step", "training", "held out", ""]]
        for step, training, held_out in zip(self.steps, self.training_losses, self.held_out_losses, strict=True):
            bar = "#" * round(30 * held_out / (self.held_out_losses.max() or 1))
            curve.append([f"{step:,}", number(training), number(held_out), bar.ljust(30)])
        return "\n".join([_tabled("Layers", self.table()), _tabled(f"Loss curve ({self.loss_name})", curve)])


@frozen
class BoundaryView:
    """The prediction over two inputs. `values[i, j]` is at `(x[j], y[i])`: an index into `classes`, or a number."""

    columns: tuple[str, str]
    x: Floats
    y: Floats
    values: Array
    classes: tuple[str, ...]

    @property
    def title(self) -> str:
        return "Decision boundary" if self.classes else "Predictions over the two inputs"

    def __str__(self) -> str:
        shown = self.values[np.linspace(len(self.y) - 1, 0, 16).round().astype(int)]
        if self.classes:
            marks = np.resize(list(".o#+x" + ascii_lowercase.replace("o", "").replace("x", "") + ascii_uppercase), 1000)
            key = "   ".join(f"{marks[index]} {self.classes[index]}" for index in np.unique(shown))
        else:
            marks, key = np.array(list(digits)), f"0 is {number(shown.min())} and 9 is {number(shown.max())}"
            shown = (9 * (shown - shown.min()) / (np.ptp(shown) or 1)).round().astype(int)
        labels = [number(self.y[-1]), *[""] * (len(shown) - 2), number(self.y[0])]
        margin = max(map(len, labels))
        rows = [f"{label:>{margin}} |{''.join(marks[row])}" for label, row in zip(labels, shown, strict=True)]
        low, high = number(self.x[0]), number(self.x[-1])
        axis = " " * (margin + 2) + low + high.rjust(len(self.x) - len(low))
        return _indented(f"{self.title}, {self.columns[0]} across and {self.columns[1]} up:", [*rows, axis, key])


View: TypeAlias = TrialsView | PartsView | FormulaView | TreeView | NeighboursView | NetworkView | BoundaryView


def number(value: float) -> str:
    """Write about four significant digits, with no exponent for the sizes that people meet.

    >>> number(0.123456), number(123456.7)
    ('0.1235', '123,457')
    """
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def summarise_views(views: Sequence[View]) -> list[str]:
    """Return lines for a model's summary, in which long views are cut short."""
    lines = []
    for view in views[:_MOST_SUMMARY_VIEWS]:
        own = str(view).split("\n")
        lines += ["", *own[:_MOST_SUMMARY_LINES]]
        if len(own) > _MOST_SUMMARY_LINES:
            lines.append(
                f"  ... and {len(own) - _MOST_SUMMARY_LINES:,} more lines. `learnloop show MODEL` has them all."
            )
    if len(views) > _MOST_SUMMARY_VIEWS:
        lines += ["", f"`learnloop show MODEL` has {len(views) - _MOST_SUMMARY_VIEWS:,} more."]
    return lines
