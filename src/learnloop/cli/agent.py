import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from learnloop.cli.finishing import ModelFile, ReportFile, Seed, check_outputs, finish
from learnloop.cli.printing import AsJson
from learnloop.errors import LearnloopError

EnvOptions = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="For making the environment, as in is_slippery=false. Repeatable."),
]
GridShape = Annotated[str | None, Option(metavar="ROWSxCOLS", help="Draw the states as a map of this shape.")]


def agent(
    env: Annotated[str, Argument(metavar="ENV", help="A Gymnasium environment's name, such as CartPole-v1.")],
    method: Annotated[
        str, Option(help="monte-carlo, sarsa, q-learning, dyna-q, dqn, or td with --policy.  [default: by the states]")
    ] = "auto",
    steps: Annotated[int | None, Option(help="[default: 100,000 for dqn, and otherwise 300,000]")] = None,
    discount: Annotated[float | None, Option(help="[default: 0.995 for dqn, and otherwise 0.99]")] = None,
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


def model_name(env: str, job: str) -> Path:
    """Return a file name in the working folder, whatever the environment's name holds.

    >>> str(model_name("shop/Stock-v2", "agent"))
    'shop-Stock-v2-agent.model'
    """
    return Path("-".join([*re.findall(r"\w+", env), job]) + ".model")


def named_values(given: list[str] | None, flag: str, example: str) -> dict[str, str]:
    for each in given or ():
        if "=" not in each:
            raise LearnloopError(f"{flag} {each} has no '='. Write it as in {flag} {example}.")
    return dict(each.split("=", 1) for each in given or ())


def env_options(given: list[str] | None) -> dict[str, Any]:
    """Read each value as JSON if it is, and otherwise as text.

    >>> env_options(["is_slippery=False", "map_name=8x8", "success_rate=0.9"])
    {'is_slippery': False, 'map_name': '8x8', 'success_rate': 0.9}
    """
    options: dict[str, Any] = named_values(given, "--option", "is_slippery=false")
    for name, text in options.items():
        # As text, Python's False would count as true.
        with suppress(ValueError):
            options[name] = json.loads({"true": "true", "false": "false", "none": "null"}.get(text.lower(), text))
    return options


def grid_shape(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"(\d{1,9})[x×,](\d{1,9})", text.strip().lower())):
        raise LearnloopError(f"--grid {text} is not a shape. Give rows and columns, as in --grid 4x12.")
    return int(sides[1]), int(sides[2])
