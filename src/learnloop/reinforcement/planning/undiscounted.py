"""With a discount of 1, a total is finite only if every episode ends or settles where it earns nothing."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from learnloop.arrays import Bools, Ints
from learnloop.errors import DataError
from learnloop.reinforcement.planning.mdp import Mdp


def settling_policy(mdp: Mdp) -> Ints:
    """Return a policy whose total is finite: it idles where it can, and elsewhere heads for an end or for idling."""
    states, pairs = len(mdp.states), len(mdp.state)
    idle = _idle_pairs(mdp)
    # Search backwards through a graph whose nodes are the states, then the pairs, and then the end.
    steps, last = mdp.onward.tocoo(), np.flatnonzero(mdp.may_end | idle)
    sources = np.concatenate([steps.col, states + np.arange(pairs), np.full(len(last), states + pairs)])
    targets = np.concatenate([states + steps.row, mdp.state, states + last])
    graph = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(states + pairs + 1,) * 2)
    policy = breadth_first_order(graph, states + pairs)[1][:states].astype(int) - states
    if (policy < 0).any():
        raise _endless(mdp, int(policy.argmin()), "the episode cannot end and the rewards never stop")
    policy[mdp.state[idle]] = np.flatnonzero(idle)
    return policy


def without_idle_loops(mdp: Mdp, policy: Ints) -> sparse.csr_array:
    """Return the policy's transitions, with the episode ended in each set of states that it never leaves."""
    onward = mdp.onward[policy]
    count, component = connected_components(onward, connection="strong")
    steps, left = onward.tocoo(), np.zeros(count, bool)
    left[component[mdp.may_end[policy]]] = True
    left[component[steps.row[component[steps.row] != component[steps.col]]]] = True
    if (earning := ~left[component] & (mdp.reward[policy] != 0)).any():
        raise _endless(mdp, int(earning.argmax()), "a policy can go on earning for ever")
    return sparse.diags_array(left[component].astype(float)) @ onward


def _idle_pairs(mdp: Mdp) -> Bools:
    """Return the pairs after which it is possible to earn exactly nothing from then on."""
    idle = mdp.reward == 0
    options = np.bincount(mdp.state[idle], minlength=len(mdp.states))
    into, lost = mdp.onward.tocsc(), np.flatnonzero(options == 0).tolist()
    while lost:
        state = lost.pop()
        leading = into.indices[into.indptr[state] : into.indptr[state + 1]]
        for pair in leading[idle[leading]]:
            idle[pair] = False
            options[owner := mdp.state[pair]] -= 1
            if not options[owner]:
                lost.append(owner)
    return idle


def _endless(mdp: Mdp, state: int, why: str) -> DataError:
    return DataError(
        f"From the state {mdp.states[state]!r} {why}, so with a discount of 1 the total has no value. "
        "Give a discount below 1, such as 0.99."
    )
