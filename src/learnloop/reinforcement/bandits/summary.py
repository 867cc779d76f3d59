"""A bandit in a few lines of text, and as a page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from learnloop.estimate import aligned, figure
from learnloop.report.sections import Bar, Bars, Listing, Report, Section, Stat, Stats
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.reinforcement.bandits.learner import Bandit

_MOST_SHOWN = 20
_HEADER = ("action", "rewards", "mean reward")
_NOT_A_TRIAL = (
    "These means are not a fair trial, since each action was chosen when it looked best. "
    "For one, give the log of its choices to `learnloop policy`."
)


@dataclass(frozen=True)
class Arm:
    """`chosen` leaves out a server's choices, which are in its journal. `rewards` counts zeros too."""

    action: Any
    chosen: int
    rewards: int
    mean_reward: float | None


def describe(bandit: "Bandit") -> str:
    lines = [_what(bandit), f"It has learned from {bandit.learned:,} rewards."]
    if bandit.learned:
        rows = [_HEADER, *map(_cells, _busiest(bandit)[:_MOST_SHOWN])]
        lines += ["", *aligned(rows)]
        lines += [f"  and {len(bandit.actions) - _MOST_SHOWN:,} more"] * (len(bandit.actions) > _MOST_SHOWN)
        lines += ["", _NOT_A_TRIAL]
    return "\n".join(lines)


def page(bandit: "Bandit") -> Report:
    arms = _busiest(bandit)
    earned = sum(arm.rewards * (arm.mean_reward or 0) for arm in arms)
    counts = [Stat("Rewards learned", f"{bandit.learned:,}")]
    counts += [Stat("Mean reward", figure(earned / bandit.learned))] if bandit.learned else []
    shares = [Bar(str(arm.action), arm.rewards, f"{arm.rewards / bandit.learned:.1%}") for arm in arms if arm.rewards]
    bars = [Bars("How often each was taken", shares[:_MOST_SHOWN])] * bool(shares)
    table = Listing(_HEADER, [_cells(arm) for arm in arms], caption=_NOT_A_TRIAL)
    return Report("Bandit", _what(bandit), opening=[Stats(counts)], sections=[Section("Actions", [*bars, table])])


def _what(bandit: "Bandit") -> str:
    context = f"by {listing(column.name for column in bandit.columns)}" if bandit.columns else "with no context so far"
    return (
        f"Chooses among {listing(bandit.actions)}, {context}. "
        f"Its method is {bandit.method}, and {bandit.epsilon * 100:g}% of its choices are at random."
    )


def _busiest(bandit: "Bandit") -> list[Arm]:
    return sorted(bandit.arms, key=lambda arm: -arm.rewards)


def _cells(arm: Arm) -> tuple[str, ...]:
    mean = "–" if arm.mean_reward is None else figure(arm.mean_reward)
    return str(arm.action), f"{arm.rewards:,}", mean
