"""Steps as they are typed in a shell. The text is parsed, and never run."""

from dataclasses import MISSING, fields
from typing import Any

from learnloop.arguments import as_list
from learnloop.errors import LearnloopError
from learnloop.models.settings import parse_arguments
from learnloop.steps.step import Step
from learnloop.wording import suggestion


def steps_of(given: Any) -> tuple[Step, ...]:
    """Return a step for each step or text.

    >>> print(*steps_of(["impute(age, mean)", "one-hot([plan, 'home town'])", "zscore"]))
    Impute('age', method='mean') OneHot(['plan', 'home town']) ZScore()
    """
    steps = tuple(_parsed(entry) if isinstance(entry, str) else entry for entry in as_list(given))
    for step in steps:
        if not isinstance(step, Step):
            raise LearnloopError(f"{step!r} is not a step. Give one of ll.steps, such as ll.steps.Impute('age').")
    return steps


def _parsed(text: str) -> Step:
    word, bracket, rest = text.partition("(")
    kinds: dict[str, Any] = {kind.__name__.lower(): kind for kind in Step.__subclasses__()}
    if (kind := kinds.get("".join(filter(str.isalnum, word.lower())))) is None:
        raise LearnloopError(
            f"There is no step {word.strip()!r}. {suggestion(word, sorted(kinds))} Write it as in 'impute(age, mean)'."
        )
    try:
        values, settings = parse_arguments(bracket + rest)
    except ValueError:
        raise LearnloopError(
            f"Cannot read the step {text!r}. Write it as in \"impute([age, 'unit price'], method=mean)\", "
            "with quotes around any name that is not one plain word."
        ) from None
    try:
        return kind(*values, **settings)
    except TypeError:
        usage = ", ".join(f.name if f.default is MISSING else f"{f.name}={f.default!r}" for f in fields(kind))
        raise LearnloopError(f"The step {text!r} does not fit {kind.__name__}({usage}). Mend its settings.") from None
