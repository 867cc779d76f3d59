"""Fitted coefficients and trees, put back into the user's units and level names."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from learnloop.arrays import Bools, Floats
from learnloop.features.plain import Term
from learnloop.models.forest import GrownTree
from learnloop.models.linear import Coefficients
from learnloop.supervised.readable.views import FormulaView, TreeView
from learnloop.wording import counted


def write_formulas(
    model: Coefficients, terms: Sequence[Term], subjects: Sequence[str], notes: Sequence[str]
) -> list[FormulaView]:
    """Return a formula for each score column, with products of standard scores multiplied out."""
    factors = model.products.factors.tolist() if model.products else [[column] for column in range(len(terms))]
    weights: dict[tuple[int, ...], Floats] = defaultdict(lambda: np.zeros(len(subjects)))
    weights[()] += model.bias
    for row, weight in zip(factors, model.dense.astype(np.float64), strict=False):
        # Each factor is value / unit - origin / unit: every choice of one side of each gives a term.
        for choice in product(*(_sides(column, terms[column]) for column in row if column < len(terms))):
            weights[sum((kept for kept, _ in choice), ())] += weight * np.prod([scale for _, scale in choice])
    bias = weights.pop(())

    def strength(columns: tuple[int, ...], output: int) -> float:
        return abs(weights[columns][output]) * float(np.prod([terms[column].deviation for column in columns]))

    return [
        FormulaView(
            subject,
            float(bias[output]),
            {
                _product_name(columns, terms): float(weights[columns][output])
                for columns in sorted(weights, key=lambda columns: (len(columns), -strength(columns, output)))
                if weights[columns][output]  # The lasso sets many to 0.
            },
            tuple(notes),
        )
        for output, subject in enumerate(subjects)
    ]


def _sides(column: int, term: Term) -> list[tuple[tuple[int, ...], float]]:
    return [((column,), 1 / term.unit), *([((), -term.origin / term.unit)] if term.origin else [])]


def _product_name(columns: tuple[int, ...], terms: Sequence[Term]) -> str:
    powers = Counter(columns).items()
    return " * ".join(_name(terms[column]) + (f"^{power}" if power > 1 else "") for column, power in powers)


def _name(term: Term) -> str:
    if term.level is not None:
        return f"[{term.column} is {term.level}]"
    return f"[{term.column} in days since 1970]" if term.is_date else term.column


def write_value(value: float, term: Term) -> str:
    if not term.is_date:
        return f"{value:.15g}" if abs(value) >= 1e7 else f"{value:.7g}"
    moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=round(value * 86400))
    return moment.isoformat(" ").removesuffix(":00").removesuffix(" 00:00")


def write_tree(
    model: GrownTree, terms: Sequence[Term], has_blanks: Bools, title: str, answer: Callable[[Floats], tuple[str, str]]
) -> TreeView:
    nodes = model.estimator.tree_
    children = np.column_stack([nodes.children_left, nodes.children_right])
    conditions, sides = [""] * len(children), np.arange(len(children)) + 2 * len(terms)
    for node in np.flatnonzero(children[:, 0] >= 0):
        column, threshold, blank_side = nodes.feature[node], nodes.threshold[node], 1 - nodes.missing_go_to_left[node]
        term = terms[column]
        if term.level is not None:
            texts = [f"{term.column} is not {term.level}", f"{term.column} is {term.level}"]
        elif np.isinf(threshold):
            texts = [f"{term.column} is not blank", f"{term.column} is blank"]
        else:
            value = write_value(term.origin + term.unit * threshold, term)
            texts = [f"{term.column} <= {value}", f"{term.column} > {value}"]
            if term.is_flag and value == "0.5":
                texts = [f"{term.column} is False", f"{term.column} is True"]
            if has_blanks[column]:
                texts[blank_side] = f"({texts[blank_side]} or blank)"
            else:
                sides[children[node]] = 2 * column, 2 * column + 1
        conditions[children[node, 0]], conditions[children[node, 1]] = texts
        if term.level is not None:
            children[node] = children[node, ::-1]
    answers, chances = zip(*map(answer, model.node_scores), strict=True)
    details = tuple(
        f"{chance}{counted(rows, 'row')}" for chance, rows in zip(chances, nodes.n_node_samples.tolist(), strict=True)
    )
    title += f" ({counted(nodes.n_leaves, 'leaf', 'leaves')})"
    return TreeView(title, children, tuple(conditions), sides, answers, details)
