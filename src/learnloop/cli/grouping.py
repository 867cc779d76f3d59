"""Options that several commands share, and that reach each of them as one value."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

Command = TypeVar("Command", bound=Callable[..., None])


def option_group(name: str, build: Callable[..., object]) -> Callable[[Command], Command]:
    """Return a decorator that shows a command's parameter `name` as the options that `build` makes it from."""
    flags = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def expanded(*arguments: Any, **options: Any) -> None:
            if given := {flag: options.pop(flag) for flag in flags if flag in options}:
                options[name] = build(**given)
            command(*arguments, **options)

        signature = inspect.signature(command)
        groups = (flags.values() if own.name == name else [own] for own in signature.parameters.values())
        parameters = [own.replace(kind=own.KEYWORD_ONLY) for group in groups for own in group]
        expanded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return cast(Command, expanded)

    return decorate
