"""Starting a bandit."""

from collections.abc import Iterable
from typing import Any

from learnloop.arguments import check_method, check_seed, check_share
from learnloop.reinforcement.bandits.actions import Actions
from learnloop.reinforcement.bandits.beliefs import Beliefs
from learnloop.reinforcement.bandits.checkpoint import BanditCheckpoint
from learnloop.reinforcement.bandits.exploration import METHODS
from learnloop.reinforcement.bandits.learner import Bandit
from learnloop.streaming.checkpoint import checked_bits
from learnloop.streaming.inputs import ignored_names


def bandit(
    actions: Iterable[Any] | int,
    method: str = "thompson",
    *,
    epsilon: float | None = None,
    ignore: str | Iterable[str] | None = (),
    bits: int = 18,
    seed: int = 0,
) -> Bandit:
    """Return a bandit that knows nothing yet, and learns which action earns most by trying them.

    Args:
        actions: Their names, or how many there are.
        method: "thompson", "ucb" or "epsilon-greedy".
        epsilon: The share of choices made uniformly at random: 0.1 for "epsilon-greedy" and otherwise 0.02. It keeps
            every propensity above 0, without which the log of choices could not judge another policy.
        ignore: Columns to leave out of the context.
        bits: There are `2**bits` weights of 32 bytes. Each action takes two for each column and level.
        seed: Seeds the choices.

    >>> offers = bandit(["hat", "umbrella"])
    >>> offers.choose({"sky": "grey"})
    Choice(action='umbrella', propensity=0.5)
    >>> for sky in ["grey", "blue"] * 50:
    ...     action, propensity = offers.choose({"sky": sky})
    ...     offers.learn_one({"sky": sky}, action, reward=(action == "hat") == (sky == "blue"))
    >>> offers.act({"sky": "blue"})
    'hat'
    """
    method = check_method(method, METHODS)
    epsilon = METHODS[method] if epsilon is None else check_share(epsilon, "epsilon")
    names, seed = Actions(actions).names, check_seed(seed)
    beliefs = Beliefs.new(len(names), checked_bits(bits))
    return BanditCheckpoint(names, method, epsilon, ignored_names(ignore), seed, (), beliefs._asdict()).resume()
