"""From an environment or its name to something that can be stepped through."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from learnloop.errors import LearnloopError, extra
from learnloop.findings import Finding, warn
from learnloop.wording import suggestion

# A Gymnasium environment, or the name of one that is registered.
Environment: TypeAlias = Any


@contextmanager
def opened(env: Environment, **options: Any) -> Iterator[Any]:
    """Yield the environment. One that is made here from its name and `options` is closed afterwards."""
    with extra("agents"):
        import gymnasium

    if isinstance(env, gymnasium.Env):
        yield env
        return
    if not isinstance(env, str):
        given = f"the class {env.__name__}" if isinstance(env, type) else f"a {type(env).__name__}"
        raise LearnloopError(
            f"The environment is {given}. Give one instance of gymnasium.Env, or a name such as 'CartPole-v1'."
        )
    name = _registered(env)
    try:
        made = gymnasium.make(name, **options)
    except (gymnasium.error.Error, ImportError, LookupError, TypeError, ValueError, AssertionError) as error:
        raise LearnloopError(f"Gymnasium could not make {name} ({type(error).__name__}: {error}).") from error
    try:
        yield made
    except gymnasium.error.DependencyNotInstalled as error:
        raise LearnloopError(f"{name} cannot run: {error}") from error
    finally:
        made.close()


def _registered(name: str) -> str:
    """Return a name that is in the registry. Gymnasium would import the module of any "module:name", so none passes."""
    from gymnasium import registry

    if name in registry:
        return name
    if ":" in name:
        raise LearnloopError(
            f"The name {name!r} would import a module, which a name may not. "
            "Import the module yourself in Python, and give the name that it registers."
        )
    stem = name.rpartition("-v")[0] if name.rpartition("-v")[2].isdecimal() else name
    versions = [spec for spec in registry.values() if spec.id.rpartition("-v")[0].casefold() == stem.casefold()]
    if not versions:
        raise LearnloopError(f"Gymnasium has no environment {name!r}. {suggestion(name, registry)}")
    latest = max(versions, key=lambda spec: spec.version or 0)
    asked = name.removeprefix(stem).removeprefix("-v")
    for spec in versions:
        if asked and spec.version == int(asked):
            return spec.id
    if asked and int(asked) > (latest.version or 0):
        raise LearnloopError(f"This Gymnasium has no {name!r}. Use {latest.id!r}, or upgrade Gymnasium.")
    if asked:  # Books and tutorials go on naming a version long after Gymnasium has dropped it.
        message = f"Gymnasium has retired {name!r}, so {latest.id!r} was used. Returns may differ between versions."
        warn([Finding("retired_environment", (), message)])
    return latest.id


def name_of(env: Any) -> str:
    return env.spec.id if env.spec else type(env.unwrapped).__name__


def wrappers(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        yield env
        env = env.env
