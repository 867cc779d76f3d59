"""Deciding rows as they come, when the rows that they compete with are still in the future.

A limit is then held by a price: the surcharge on its action at which just that share of known rows would choose it.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.decisions.costs import Costs, Order
from learnloop.decisions.goal import Goal
from learnloop.decisions.limits import Limit
from learnloop.decisions.threshold import Flagging
from learnloop.decisions.transport import allocate, shadow_prices
from learnloop.errors import LearnloopError
from learnloop.findings import warn
from learnloop.uncertainty.belief import Belief, Believer

_JITTER = 1e-6  # In units of the typical spread of a row's costs.
_FEWEST_DRAWS = 5000


@dataclass(frozen=True)
class StandingRule:
    """`shares` has the limits. Rows that are alike tie at any price, so a little random `jitter` splits them."""

    rule: Costs | Order | Flagging
    shares: dict[Any, float] = field(default_factory=dict)
    prices: dict[Any, float] = field(default_factory=dict)
    jitter: float = 0.0
    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    @property
    def reads(self) -> tuple[str, ...]:
        """The columns that the costs need."""
        return tuple(self.rule.tariff.readers)

    def decide(self, belief: Belief, table: Table) -> list[dict[str, Any]]:
        """Return each row's `action` and, under costs, its `expected_cost`, which leaves out any price."""
        rule = self.rule
        if self.reads and not isinstance(rule, Flagging):  # One caller's odd cell must not retype a column for all.
            rule = replace(rule, tariff=rule.tariff.branch())
        weighed = rule.weigh(belief, table)
        if not isinstance(rule, Costs):
            return rule.choose(weighed).columns.to_dicts()
        actions = rule.actions
        priced = _jittered(weighed, self.jitter, self.rng) + np.array([self.prices.get(name, 0) for name in actions])
        chosen = zip(priced.argmin(axis=1).tolist(), weighed.tolist(), strict=True)
        return [{"action": actions[at], "expected_cost": costs[at]} for at, costs in chosen]


def standing_rule(believer: Believer, goal: Goal, reference: Table | None = None) -> StandingRule:
    """Set any prices on the `reference` rows, or else on the believer's held-out predictions."""
    rule = goal.rule(believer)
    if reference is not None:
        rule.weigh(believer.belief(reference), reference)  # Settles the types of the columns that costs read.
    warn(rule.tariff.unmatched(believer.summaries))
    if not rule.limited:
        return StandingRule(rule)
    if reference is not None and not len(reference):
        raise LearnloopError("The reference has no rows. Give a few hundred or more that are like those to come.")
    chances = believer.held_out.expected if reference is None else believer.expected(reference)
    if isinstance(rule, Flagging):
        assert isinstance(rule.cut, Limit)
        share, descending = _share(rule.cut, "The number of top rows"), -np.sort(-chances[:, rule.positive])
        threshold = np.nextafter(np.append(descending, -1.0)[rule.cut.rows(len(chances))], 2)
        return StandingRule(replace(rule, cut=float(threshold)), {believer.target.classes[rule.positive]: share})
    assert isinstance(rule, Costs)
    return _priced(rule, chances, reference)


def _priced(costs: Costs, chances: Floats, reference: Table | None) -> StandingRule:
    shares = {name: _share(limit, f"The limit on {name!r}") for name, limit in costs.limits.items()}
    if reference is None and (read := next(iter(costs.tariff.readers), None)):
        raise LearnloopError(
            f"The costs read {read!r}, and a model keeps none of its rows to price the limits on. "
            "Give rows like those to come, with or without labels: --reference DATA."
        )
    weighed = costs.expected(chances, costs.tariff.columns(reference), np.arange(len(chances)))
    copies = -(-_FEWEST_DRAWS // len(weighed))  # Many draws steady the split of a tie.
    jitter, rng = _JITTER * float(np.ptp(weighed, axis=1).mean() or 1), np.random.default_rng(0)
    weighed = _jittered(np.tile(weighed, (copies, 1)), jitter, rng)
    # Rounded up, or limits that add up to 100% might leave a row with no action.
    capacities = np.array([np.ceil(shares.get(name, 1) * len(weighed) - 1e-9) for name in costs.actions], np.int64)
    if capacities.sum() < len(weighed):
        costs.capacities(100)  # Says why.
    prices = dict(zip(costs.actions, shadow_prices(weighed, allocate(weighed, capacities)).tolist(), strict=True))
    return StandingRule(costs, shares, {name: prices[name] if shares[name] else np.inf for name in shares}, jitter)


def _jittered(costs: Floats, jitter: float, rng: np.random.Generator) -> Floats:
    return costs + jitter * rng.random(costs.shape) if jitter else costs


def _share(limit: Limit, what: str) -> float:
    if not limit.is_share:
        raise LearnloopError(
            f"{what} is a count, {limit.amount}, but a server's rows have no end to count up to. "
            'Give a share of the rows, such as "5%".'
        )
    return float(limit.amount)
