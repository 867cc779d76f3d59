"""Adding up what decisions really cost, a batch of labelled rows at a time. Each ledger is set up on a sample."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.decisions.costs import Costs, Order, critical_fractiles, order_quantities
from learnloop.decisions.transport import allocate, shadow_prices
from learnloop.decisions.worth import Alternative, Worth
from learnloop.errors import DataError
from learnloop.estimate import Estimate, figure
from learnloop.evaluation.baseline import FittedRule
from learnloop.evaluation.bootstrap import Bootstrap, Sums, estimate
from learnloop.evaluation.held_out import HeldOut
from learnloop.uncertainty.distribution import Distribution
from learnloop.uncertainty.errors import conformal_quantiles

_THRESHOLDS = 50


class ActionLedger:
    """Limits hold over one batch, so under limits it must be given all the rows as one."""

    def __init__(self, costs: Costs, sample: HeldOut, positive: int | None, baseline: FittedRule | None) -> None:
        self._costs, self._positive, self._paid = costs, positive, _Payments(sample)
        self._baseline, self._sums = baseline, Sums()
        self._one_more: Floats = np.zeros(len(costs.actions))
        # Even steps would pass over the whole of a rare class, so half of the thresholds follow the rows.
        steps = np.arange(_THRESHOLDS + 1) / _THRESHOLDS
        self._thresholds = np.union1d(steps, np.quantile(sample.expected[:, positive or 0], steps).round(5))

    def add(self, judged: HeldOut, columns: dict[str, pl.Series]) -> None:
        costs, classes, rows = self._costs, len(self._costs.target.classes), len(judged)
        if len(unknown := judged.rows[judged.labels >= classes]):
            raise DataError(
                f"Row {unknown[0] + 1:,} has a label of {costs.target.name!r} that the model never saw, so nothing "
                "says what it costs. Leave such rows out, or learn again with them."
            )
        capacities = costs.capacities(rows)

        def priced(probabilities: Floats) -> Floats:
            return costs.expected(probabilities, columns, judged.rows)

        def certain(labels: Ints) -> Floats:
            return 1.0 * (labels[:, None] == np.arange(classes))

        expected, realised = priced(judged.expected), priced(certain(judged.labels))

        def paid(actions: Ints) -> Floats:
            return realised[np.arange(rows), actions]

        def trusting(labels: Ints, probabilities: Floats) -> Floats:
            # A trace of the probabilities spends any limit on the surest rows, as a sensible user of labels would.
            return paid(allocate(priced(0.999999 * certain(labels) + 0.000001 * probabilities), capacities))

        others = {f"always {name}": realised[:, at] for at, name in enumerate(costs.actions) if capacities[at] == rows}
        name = "a 0.5 threshold" if classes == 2 else "trusting the likeliest label"
        others[name] = trusting(judged.expected.argmax(axis=1), judged.expected)
        if self._baseline and judged.rule is not None:
            chances, labels = self._baseline.expected(judged), self._baseline.named(judged, np.full(rows, -1))
            theirs = np.where(labels < 0, paid(allocate(priced(chances), capacities)), trusting(labels, chances))
            if judged.rule.dtype.kind != "f":  # A baseline that names the actions themselves is taken at its word.
                for at, action in enumerate(costs.actions):
                    theirs = np.where(judged.rule == costs.target.column.canonical(action), realised[:, at], theirs)
            others["the baseline"] = theirs

        chosen = allocate(expected, capacities)
        bootstrap = self._paid.add(judged, paid(chosen), others)
        self._sums.add({"actions": np.bincount(chosen, minlength=len(capacities))})
        if costs.limited:
            self._one_more = shadow_prices(expected, chosen)
        if (positive := self._positive) is not None:
            above, below = (paid(priced(certain(np.full(rows, k))).argmin(axis=1)) for k in (positive, 1 - positive))
            bins = self._thresholds.searchsorted(judged.expected[:, positive], side="right")
            passed = bootstrap.histogram(bins, len(self._thresholds) + 1, below - above).cumsum(axis=1)[:, :-1]
            self._sums.add({"by_threshold": bootstrap.total(above)[:, None] + passed})

    def result(self) -> Worth:
        costs, paid = self._costs, self._paid
        limited = {name: at for at, name in enumerate(costs.actions) if name in costs.limits}
        by_threshold = self._sums["by_threshold"].T if self._positive is not None else ()
        return Worth(
            paid.rows,
            *paid.compared(),
            actions=dict(zip(costs.actions, self._sums["actions"].tolist(), strict=True)),
            limits={name: costs.limits[name].rows(paid.rows) for name in limited},
            one_more={name: float(self._one_more[at]) for name, at in limited.items()},
            positive=None if self._positive is None else costs.target.classes[self._positive],
            by_threshold=dict(zip(self._thresholds.tolist(), map(paid.mean, by_threshold), strict=False)),
        )


class OrderLedger:
    def __init__(self, order: Order, sample: HeldOut, columns: dict[str, pl.Series]) -> None:
        self._order, self._paid = order, _Payments(sample)
        # The one quantity that would have cost least on these very rows, so that any doubt goes against the model.
        over, under = order.unit_costs(columns, sample.rows)
        level = critical_fractiles(sample.weights[None] @ over, sample.weights[None] @ under)
        self._constant = conformal_quantiles(sample.labels, sample.weights * (over + under) + 1e-300, level)

    def add(self, judged: HeldOut, columns: dict[str, pl.Series], demand: Distribution) -> None:
        over, under = self._order.unit_costs(columns, judged.rows)

        def paid(quantities: Floats) -> Floats:
            return np.maximum(over * (quantities - judged.labels), under * (judged.labels - quantities))

        constant = self._constant
        others = {f"always {figure(constant[0])}": paid(constant), "ordering the prediction": paid(demand.predicted)}
        if judged.rule is not None:
            others["the baseline"] = paid(np.where(np.isnan(judged.rule), constant, judged.rule))
        self._paid.add(judged, paid(order_quantities(demand, over, under)), others)

    def result(self) -> Worth:
        return Worth(self._paid.rows, *self._paid.compared())


class _Payments:
    """What our decisions have cost, and each other way of deciding."""

    def __init__(self, sample: HeldOut) -> None:
        self._bootstrap, self._ours, self._others = Bootstrap(sample.units, sample.weights), Sums(), Sums()
        self.rows = 0

    def add(self, judged: HeldOut, ours: Floats, others: Mapping[str, Floats]) -> Bootstrap:
        bootstrap, self.rows = self._bootstrap.over(judged.units, judged.weights), self.rows + len(judged)
        self._ours.add({"weight": bootstrap.total(1.0), "cost": bootstrap.total(ours)})
        self._others.add({name: bootstrap.total(theirs) for name, theirs in others.items()})
        return bootstrap

    def mean(self, total: Floats) -> Estimate:
        return estimate(total / self._ours["weight"], self._bootstrap.stretch)

    def compared(self) -> tuple[Estimate, dict[str, Alternative]]:
        ours, others = self._ours["cost"], self._others.items()
        return self.mean(ours), {name: Alternative(self.mean(own), self.mean(own - ours)) for name, own in others}
