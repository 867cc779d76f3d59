"""What decisions are worth: their cost on held-out rows, beside that of simpler ways to decide."""

from dataclasses import dataclass, field
from typing import Any

from learnloop.estimate import Estimate, aligned, figure
from learnloop.findings import Finding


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
            return f"{figure(value.value)} ({value.span()})"

        return [
            ("Way to decide", "Cost a row (95% interval)", "These decisions save"),
            ("these decisions", brief(self.cost), ""),
            *((name, brief(other.cost), brief(other.saving)) for name, other in self.alternatives.items()),
        ]

    def __str__(self) -> str:
        lines = [self.verdict, *aligned(self.comparison(), left=range(3))]
        if self.actions:
            lines.append(f"Actions: {', '.join(f'{name} {rows:,}' for name, rows in self.actions.items())}.")
        for name, saving in self.one_more.items():
            effect = f"one more would save {figure(saving)}" if saving else "raising it would save nothing"
            lines.append(f"The limit on {name!r} is {self.limits[name]:,} of these rows, and {effect}.")
        return "\n".join(lines + [f"- {finding}" for finding in self.findings])
