"""Value iteration and policy iteration. Puterman (1994), Markov Decision Processes, chapters 6 and 7."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab, spsolve

from learnloop.arrays import Floats, Ints
from learnloop.reinforcement.planning.mdp import Mdp
from learnloop.reinforcement.planning.undiscounted import settling_policy, without_idle_loops

_TOLERANCE = 1e-10
_ROUNDING = 16 * np.finfo(float).eps
_MOST_SWEEPS = 4000
_LOOKAHEAD_SWEEPS = 100
_QUICK_TO_FACTOR = 1000


class Solution(NamedTuple):
    """`policy` has a pair for each state. `changes` has the most that each iteration moved any value."""

    method: str
    values: Floats
    policy: Ints
    changes: list[float]


def value_iteration(mdp: Mdp, discount: float) -> Solution:
    """Sweep until the values are provably right.

    That takes longer as the discount nears 1, and at 1 there is no proof, so there policy iteration finishes the job.
    """
    if discount == 1:
        return policy_iteration(mdp, discount)
    values: Floats = np.zeros(len(mdp.states))
    changes, horizon = [], discount / (1 - discount)
    ends = [0.0] if mdp.may_end.any() else []  # What follows the end is a state whose value never changes.
    for _ in range(_MOST_SWEEPS):
        before, values = values, mdp.best(by_pair := mdp.backup(values, discount))
        change = values - before
        # MacQueen's bounds: each true value is between `horizon` times these two beyond the current one.
        low, high = min([change.min(), *ends]), max([change.max(), *ends])
        changes.append(float(max(-low, high)))
        # However faint a distant reward is, a state that has not heard of it does not know which way to go.
        if horizon * (high - low) <= _TOLERANCE and np.count_nonzero(values) <= np.count_nonzero(before):
            return Solution("value-iteration", values + horizon * np.clip(0, low, high), mdp.greedy(by_pair), changes)
    finished = policy_iteration(mdp, discount, mdp.greedy(by_pair))
    return finished._replace(method="value-iteration, then policy-iteration", changes=changes + finished.changes)


def policy_iteration(mdp: Mdp, discount: float, policy: Ints | None = None) -> Solution:
    """Solve for a policy's values and improve it, until it cannot be improved."""
    if policy is None:
        policy = settling_policy(mdp) if discount == 1 else mdp.greedy(mdp.reward)
    values: Floats = np.zeros(len(mdp.states))
    changes, tried = [], set()
    # Stopping at any policy met before, and not only the last, rules out a cycle among those that tie.
    while (fingerprint := hash(policy.tobytes())) not in tried:
        tried.add(fingerprint)
        before, values, solved = values, policy_values(mdp, policy, discount, values), policy
        changes.append(float(np.abs(values - before).max()))
        policy = _improved(mdp, policy, values, discount)
    return Solution("policy-iteration", values, solved, changes)


def policy_values(mdp: Mdp, policy: Ints, discount: float, guess: Floats) -> Floats:
    """Solve the policy's Bellman equations."""
    onward, reward = mdp.onward[policy], mdp.reward[policy]
    if discount == 1:
        onward = without_idle_loops(mdp, policy)
    system = sparse.eye_array(len(policy), format="csr") - discount * onward
    # Where states mix widely, factors fill the memory but iteration is quick. On maps and chains it is the reverse.
    if len(policy) > _QUICK_TO_FACTOR:
        values = guess
        for _ in range(3):
            with np.errstate(all="ignore"):
                residual = reward - system @ values
                correction, failed = bicgstab(system, residual / (size := np.abs(residual).max() or 1), maxiter=150)
            if failed:
                break
            values = values + size * correction
        else:
            return values
    return spsolve(system.tocsc(), reward, permc_spec="MMD_AT_PLUS_A")


def _improved(mdp: Mdp, policy: Ints, values: Floats, discount: float) -> Ints:
    """Switch actions only for a gain beyond rounding, since with no discount a tie can be a loop that never ends.

    A sweep costs far less than a solve, so while each finds a gain, several carry the news further.
    """
    noise = _ROUNDING * (np.abs(values) + np.abs(mdp.reward[policy])) * (100 if discount == 1 else 1)
    noise += 1e-3 * _ROUNDING * np.abs(values).max() * (values != 0)  # A state with nothing takes any gain.
    for _ in range(_LOOKAHEAD_SWEEPS):
        best = mdp.greedy(by_pair := mdp.backup(values, discount))
        if not (gains := by_pair[best] > by_pair[policy] + noise).any():
            break
        policy = np.where(gains, best, policy)
        values = by_pair[policy]
    return policy


def error_bound(mdp: Mdp, values: Floats, discount: float) -> float | None:
    """Return how far any value can be from the truth, by the Bellman residual. With no discount it does not tell."""
    if discount == 1:
        return None
    residual = np.abs(mdp.best(mdp.backup(values, discount)) - values).max()
    return float((residual + np.spacing(np.abs(values).max())) / (1 - discount))
