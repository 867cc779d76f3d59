"""What decisions are worth: their cost on held-out rows, beside that of simpler ways to decide."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.data.table import Table
from learnloop.decisions.costs import Costs, Order, critical_fractiles, order_quantities
from learnloop.decisions.transport import allocate, shadow_prices
from learnloop.errors import DataError
from learnloop.estimate import Estimate, figure
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.rule import rule_answers, rule_expected
from learnloop.findings import Finding
from learnloop.uncertainty.distribution import Distribution
from learnloop.uncertainty.errors import conformal_quantiles

_THRESHOLDS = 50


@dataclass(frozen=True)
class Alternative:
    """`saving` is how much less the decisions cost than this does, row for row."""

    cost: Estimate
    saving: Estimate


@dataclass(frozen=True)
class Worth:
    """Costs are per row, from what really happened. `one_more` is what a limit's next unit would save in all.

    `by_threshold` has the cost, for two classes, of acting as if `positive` were true from each probability upwards.
    """

    rows: int
    cost: Estimate
    alternatives: dict[str, Alternative]
    actions: dict[Any, int] = field(default_factory=dict)
    limits: dict[Any, int] = field(default_factory=dict)
    one_more: dict[Any, float] = field(default_factory=dict)
    positive: Any = None
    by_threshold: dict[float, Estimate] = field(default_factory=dict, repr=False)
    findings: tuple[Finding, ...] = ()

    @property
    def rival(self) -> str | None:
        """The name of the cheapest alternative."""
        return min(self.alternatives, key=lambda name: self.alternatives[name].cost.value, default=None)

    @property
    def verdict(self) -> str:
        opening = f"These decisions cost {figure(self.cost.value)} a row on {self.rows:,} held-out rows"
        if (rival := self.rival) is None:
            return f"{opening}."
        saving = self.alternatives[rival].saving
        if saving.low > 0:
            return f"{opening}, which is {figure(saving.value)} less than the best alternative: {rival}."
        compared = "more" if saving.high < 0 else "not clearly less"
        return f"{opening}, which is {compared} than the best alternative: {rival}."

    def comparison(self) -> list[tuple[str, str, str]]:
        """Return a table of text, header first."""

        def brief(value: Estimate) -> str:
            return f"{figure(value.value)} ({figure(value.low)} to {figure(value.high)})"

        return [
            ("Way to decide", "Cost a row (95% interval)", "These decisions save"),
            ("these decisions", brief(self.cost), ""),
            *((name, brief(other.cost), brief(other.saving)) for name, other in self.alternatives.items()),
        ]

    def __str__(self) -> str:
        table = self.comparison()
        first, second = (max(len(row[column]) for row in table) for column in (0, 1))
        lines = [self.verdict, *(f"  {way:<{first}}  {cost:<{second}}  {saved}".rstrip() for way, cost, saved in table)]
        if self.actions:
            lines.append(f"Actions: {', '.join(f'{name} {rows:,}' for name, rows in self.actions.items())}.")
        for name, saving in self.one_more.items():
            effect = f"one more would save {figure(saving)}" if saving else "raising it would save nothing"
            lines.append(f"The limit on {name!r} is {self.limits[name]:,} of these rows, and {effect}.")
        return "\n".join(lines + [f"- {finding}" for finding in self.findings])


def worth_of_actions(
    costs: Costs, judged: HeldOut, table: Table | None, positive: int | None, findings: tuple[Finding, ...] = ()
) -> Worth:
    """The judged rows are decided as one call. `table` holds them, among others, and may be None for fixed costs."""
    classes, rows = costs.target.classes, len(judged.labels)
    if unknown := int((judged.labels >= len(classes)).sum()):
        raise DataError(
            f"{unknown:,} rows have a label of {costs.target.name!r} that the model never saw, so nothing says what "
            "they cost. Leave those rows out, or learn again with them."
        )
    columns, capacities = costs.tariff.columns(table, judged.rows), costs.capacities(rows)

    def priced(probabilities: Floats) -> Floats:
        return costs.expected(probabilities, columns, judged.rows)

    def certain(labels: Ints) -> Floats:
        return 1.0 * (labels[:, None] == np.arange(len(classes)))

    expected, realised = priced(judged.expected), priced(certain(judged.labels))

    def paid(actions: Ints) -> Floats:
        return realised[np.arange(rows), actions]

    def trusting(labels: Ints, probabilities: Floats) -> Floats:
        # A trace of the probabilities spends any limit on the surest rows, as a sensible user of labels would.
        return paid(allocate(priced(0.999999 * certain(labels) + 0.000001 * probabilities), capacities))

    others = {f"always {name}": realised[:, at] for at, name in enumerate(costs.actions) if capacities[at] == rows}
    name = "a 0.5 threshold" if len(classes) == 2 else "trusting the likeliest label"
    others[name] = trusting(judged.expected.argmax(axis=1), judged.expected)
    if (rule := judged.rule) is not None:
        chances = rule_expected(judged, rule, costs.target)
        labels = rule_answers(rule, costs.target, np.full(rows, -1))
        as_costed = paid(allocate(priced(chances), capacities))
        theirs = np.where(labels < 0, as_costed, trusting(labels, chances))
        if rule.dtype.kind != "f":  # A baseline that names the actions themselves is taken at its word.
            for at, action in enumerate(costs.actions):
                theirs = np.where(rule == costs.target.column.canonical(action), realised[:, at], theirs)
        others["the baseline"] = theirs

    chosen, bootstrap = allocate(expected, capacities), Bootstrap(judged.units, judged.weights)
    by_threshold = {}
    if positive is not None:
        above, below = (
            paid(priced(certain(np.full(rows, label))).argmin(axis=1)) for label in (positive, 1 - positive)
        )
        by_threshold = _by_threshold(judged.expected[:, positive], above, below, bootstrap)
    limited = {name: at for at, name in enumerate(costs.actions) if name in costs.limits}
    prices = shadow_prices(expected, chosen)
    return Worth(
        rows,
        *_compare(paid(chosen), others, bootstrap),
        actions=dict(zip(costs.actions, np.bincount(chosen, minlength=len(capacities)).tolist(), strict=True)),
        limits={name: int(capacities[at]) for name, at in limited.items()},
        one_more={name: float(prices[at]) for name, at in limited.items()},
        positive=None if positive is None else classes[positive],
        by_threshold=by_threshold,
        findings=findings,
    )


def worth_of_orders(
    order: Order, judged: HeldOut, demand: Distribution, table: Table | None, findings: tuple[Finding, ...] = ()
) -> Worth:
    """`demand` has the judged rows' distributions."""
    over, under = order.unit_costs(order.tariff.columns(table, judged.rows), judged.rows)

    def paid(quantities: Floats) -> Floats:
        return np.maximum(over * (quantities - judged.labels), under * (judged.labels - quantities))

    # The one quantity that would have cost least on these very rows, so that any doubt goes against the model.
    stakes = judged.weights * (over + under) + 1e-300
    level = critical_fractiles(judged.weights[None] @ over, judged.weights[None] @ under)
    constant = conformal_quantiles(judged.labels, stakes, level)
    others = {f"always {figure(constant[0])}": paid(constant), "ordering the prediction": paid(demand.predicted)}
    if judged.rule is not None:
        others["the baseline"] = paid(np.where(np.isnan(judged.rule), constant, judged.rule))
    ours, bootstrap = paid(order_quantities(demand, over, under)), Bootstrap(judged.units, judged.weights)
    return Worth(len(ours), *_compare(ours, others, bootstrap), findings=findings)


def _compare(ours: Floats, others: dict[str, Floats], bootstrap: Bootstrap) -> tuple[Estimate, dict[str, Alternative]]:
    def mean(costs: Floats) -> Estimate:
        return estimate(bootstrap.mean(costs), bootstrap.stretch)

    return mean(ours), {name: Alternative(mean(theirs), mean(theirs - ours)) for name, theirs in others.items()}


def _by_threshold(chances: Floats, above: Floats, below: Floats, bootstrap: Bootstrap) -> dict[float, Estimate]:
    # Even steps would pass over the whole of a rare class, so half of the thresholds follow the rows.
    steps = np.arange(_THRESHOLDS + 1) / _THRESHOLDS
    thresholds = np.union1d(steps, np.quantile(chances, steps).round(5))
    passed = bootstrap.histogram(thresholds.searchsorted(chances, side="right"), len(thresholds) + 1, below - above)
    means = (bootstrap.total(above)[:, None] + passed.cumsum(axis=1)[:, :-1]) / bootstrap.total(1.0)[:, None]
    return {at: estimate(mean, bootstrap.stretch) for at, mean in zip(thresholds.tolist(), means.T, strict=True)}
