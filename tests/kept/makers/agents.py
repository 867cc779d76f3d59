import polars as pl

import learnloop as ll


def action_values(*states):
    return lambda agent: pl.DataFrame(
        [(agent.act(state), *agent.action_values(state)) for state in states], orient="row"
    )


def opening_values(evaluation):
    game = ll.games.ConnectFour()
    return pl.DataFrame({"value": [evaluation.of(game)(game.play(game.start(), column)) for column in range(7)]})


KEPT = {
    "plan": (lambda: ll.plan("FrozenLake"), lambda plan: plan.policy),
    "q_learning": (lambda: ll.agent("FrozenLake", steps=20_000, episodes=10), action_values(0, 9, 14)),
    "dqn": (
        lambda: ll.agent("CartPole", steps=5000, episodes=10),
        action_values([0, 0, 0.1, 0], [1, -0.5, -0.1, 0.2]),
    ),
    "td": (
        lambda: ll.agent("FrozenLake", policy="random", steps=20_000, episodes=10),
        lambda learned: pl.DataFrame({"value": [learned.value(state) for state in (0, 9, 14)]}),
    ),
    "self_play": (lambda: ll.games.self_play(ll.games.ConnectFour(), games=100, depth=1, judged=10), opening_values),
}
