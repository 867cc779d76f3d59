"""Choosing one target of a model that may have several."""

from typing import Any

from learnloop.data.names import match_names
from learnloop.errors import LearnloopError


def narrowed(loaded: Any, target: str | None, *, needs_one: bool) -> Any:
    """Return the model of the target that was named, or else the whole model if the options allow that."""
    if not hasattr(loaded, "targets"):  # Importing the class would slow every other kind's start.
        own = getattr(getattr(loaded, "target", None), "name", None)
        if target is not None and not (own and match_names([target], [own])):
            raise LearnloopError(f"The model predicts {f'only {own!r}' if own else 'no target'}. Leave out --target.")
        return loaded
    if target is None and needs_one:
        raise LearnloopError(
            f"These options are for one target at a time, and the model has {len(loaded.targets)}. "
            f"Choose one, as in --target {loaded.targets[0]!r}."
        )
    return loaded if target is None else loaded[target]
