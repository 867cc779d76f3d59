"""What `agent` and `plan` can be told about an environment."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from learnloop.errors import LearnloopError

EnvOptions = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="For making the environment, as in is_slippery=false. Repeatable."),
]
GridShape = Annotated[str | None, Option(metavar="ROWSxCOLS", help="Draw the states as a map of this shape.")]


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
