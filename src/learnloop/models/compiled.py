"""Compiling loops that cannot be vectorised. Only the jobs that need one import this, since numba is slow to load."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the result on disk.

    The cache is renewed when the function's own file changes, but not when that of a function it calls does: delete
    `__pycache__/*.nb?` after editing one. There is no fast math, under which a resumed run could differ slightly.
    The function may not allocate: without numba's runtime, passing an array on counts no references and costs nothing.
    """
    options: dict[str, Any] = {"cache": True, "error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Function, njit(**options)(function))
