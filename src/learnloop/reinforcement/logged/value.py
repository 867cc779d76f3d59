"""What is known of a policy's worth, and of each action's."""

from typing import Any

from learnloop.estimate import Estimate
from learnloop.frozen import frozen


@frozen
class PolicyValue:
    """`value` is the mean reward of a decision, or the mean return of an episode. `gain` is over the logging policy.

    The value is the doubly robust estimate, whose interval also allows for what `estimators`' plain ones do not.
    """

    value: Estimate
    gain: Estimate
    estimators: dict[str, Estimate]
    effective_rows: float  # As many rows, or episodes, of the policy's own would tell as much.
    unsupported: float  # The share of its decisions, or episodes, that the log has nothing like.


@frozen
class LoggedAction:
    action: Any
    rows: int
    mean_reward: float  # In those rows.
    share: float  # Of all rows, in which the learned policy takes it.


@frozen
class ActionsByBand:
    """`shares` has a row for each band of a column, with how often the learned policy takes each action there."""

    column: str
    bands: tuple[str, ...]
    shares: tuple[tuple[float, ...], ...]
