"""What all methods of learning by acting can be told."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AgentSettings:
    """`rate` is None where the method's own schedule sets the step size."""

    discount: float
    epsilon: float
    rate: float | None = None
    exploring: float = 0.15  # The share of the steps over which epsilon would fall from 1 to 0.

    def epsilon_at(self, progress: float) -> float:
        """Return the chance of a random action, which falls from 1 to `epsilon` as learning goes on.

        >>> [AgentSettings(discount=0.99, epsilon=0.1).epsilon_at(progress) for progress in (0, 0.075, 0.5)]
        [1.0, 0.5, 0.1]
        """
        return max(self.epsilon, 1 - progress / self.exploring)
