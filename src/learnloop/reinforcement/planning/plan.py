"""`plan`: the best action in every state, worked out from the transitions."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from learnloop.arguments import check_method, check_share
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import as_table
from learnloop.errors import LearnloopError
from learnloop.findings import Finding
from learnloop.reinforcement.environments.grids import find_grids, given_grid
from learnloop.reinforcement.environments.opening import name_of, opened
from learnloop.reinforcement.environments.spaces import space_of
from learnloop.reinforcement.planning.exposed import is_outcomes, read_environment, read_outcomes
from learnloop.reinforcement.planning.iteration import error_bound, policy_iteration, value_iteration
from learnloop.reinforcement.planning.listed import read_transitions
from learnloop.reinforcement.planning.result import Plan

_METHODS = {"value-iteration": value_iteration, "policy-iteration": policy_iteration}
_PROMISED = 1e-8


def plan(
    env: Any,
    discount: float = 0.99,
    *,
    method: str = "value-iteration",
    columns: Mapping[str, str] | None = None,
    grid: tuple[int, int] | None = None,
    reading: ReadOptions = GUESS,
) -> Plan:
    """Return the policy with the greatest expected discounted return, and each state's value under it.

    Args:
        env: A Gymnasium environment that exposes `P`, its name, or such a dict. Or a table with a row for each
            outcome: `state`, `action`, `next_state`, `reward`, and optionally `probability` and `terminated`.
        discount: What a reward is worth for each step that it lies ahead, from 0 to 1.
        method: "value-iteration" or "policy-iteration". They give the same values.
        columns: The table's own names where they differ, such as {"next_state": "after"}.
        grid: Rows and columns, if the states are the cells of a map that the report should draw.
        reading: How a table's files are written, where that cannot be guessed.
    """
    discount, method = check_share(discount, "discount"), check_method(method, _METHODS)
    if is_environment(env):
        if columns:
            raise LearnloopError("Columns are named only for a table, and this is an environment. Leave them out.")
        with opened(env) as made:
            (mdp, findings), name = read_environment(made), name_of(made)
            states = space_of(made.observation_space)
            grids = find_grids(made, states) if states.size == len(mdp.states) else ()
    elif is_outcomes(env):
        (mdp, findings), name, grids = read_outcomes(env, "the dict"), "the dict", ()
    else:
        mdp, findings = read_transitions(env, table := as_table(env, options=reading), columns or {})
        name, grids = table.origin.paths[0].name if table.origin.paths else "the table", ()
    if grid is not None:
        grids = given_grid(grid, len(mdp.states))

    solution = _METHODS[method](mdp, discount)
    if (bound := error_bound(mdp, solution.values, discount)) is not None and bound > _PROMISED:
        message = (
            f"The values are so large, or the discount so near 1, that rounding may leave them {bound:.0e} from the "
            "truth. For closer values, give rewards in a larger unit."
        )
        findings.append(Finding("rounding", (), message))
    others = mdp.backup(solution.values, discount)
    chosen, others[solution.policy] = others[solution.policy], -np.inf
    margins = np.maximum(chosen - mdp.best(others), 0)
    return Plan(
        name=name,
        discount=discount,
        states=mdp.states,
        actions=mdp.actions,
        values=solution.values + 0.0,
        choices=mdp.action[solution.policy],
        margins=np.where(np.isfinite(margins), margins, np.nan),
        method=solution.method,
        changes=np.array(solution.changes),
        error_bound=bound,
        grids=grids,
        findings=tuple(findings),
    )


def is_environment(source: object) -> bool:
    """Tell an environment or its name from a table or its path. A name has no file ending, and is not a file."""
    if isinstance(source, str):
        return source != "-" and not os.path.exists(os.path.expanduser(source)) and not re.search(r"\.\w+$", source)
    return hasattr(source, "step") and hasattr(source, "reset")
