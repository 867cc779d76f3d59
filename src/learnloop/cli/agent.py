from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from learnloop.cli.environment_options import EnvOptions, GridShape, env_options, grid_shape, model_name
from learnloop.cli.finishing import check_outputs, finish
from learnloop.cli.options import ModelFile, ReportFile, Seed
from learnloop.cli.printing import AsJson


def agent(
    env: Annotated[str, Argument(metavar="ENV", help="A Gymnasium environment's name, such as CartPole-v1.")],
    method: Annotated[
        str, Option(help="monte-carlo, sarsa, q-learning, dyna-q, dqn, td with --policy, or auto to go by the states.")
    ] = "auto",
    steps: Annotated[
        int | None, Option(help="All that learning may take. [default: 100,000 for dqn; else 300,000]")
    ] = None,
    discount: Annotated[
        float | None, Option(help="What a reward is worth for each step of delay. [default: 0.995 for dqn; else 0.99]")
    ] = None,
    epsilon: Annotated[float | None, Option(help="The share of random actions, after early exploration.")] = None,
    rate: Annotated[float | None, Option(help="The step size. [default: it falls as learning goes on]")] = None,
    policy: Annotated[
        str | None, Option(metavar="MODEL", help="Evaluate a saved agent or plan, or 'random', by TD(0).")
    ] = None,
    episodes: Annotated[int, Option(help="How many fresh episodes judge the result.")] = 100,
    episode_steps: Annotated[int | None, Option(help="Cut episodes off after this many steps.")] = None,
    option: EnvOptions = None,
    grid: GridShape = None,
    output: ModelFile = None,
    report: ReportFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Learn to act in a Gymnasium environment, by trial and error."""
    from learnloop.loading import load
    from learnloop.reinforcement.agents.agent import agent
    from learnloop.reinforcement.environments.opening import opened

    saved = None if policy is None or policy == "random" else Path(policy)
    output = output or model_name(env, "values" if policy else "agent")
    check_outputs([saved], output, report)
    given: Any = load(saved) if saved else policy
    with opened(env, **env_options(option)) as made:
        learned = agent(
            made,
            method,
            steps=steps,
            seed=seed,
            discount=discount,
            epsilon=epsilon,
            rate=rate,
            policy=given,
            episodes=episodes,
            episode_steps=episode_steps,
            grid=grid_shape(grid),
        )
    finish(learned, output, report, as_json, then=())
