"""Where tasks run: threads here, any `concurrent.futures` executor, or a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from learnloop.cores import cores
from learnloop.errors import LearnloopError, extra

T = TypeVar("T")
# A `concurrent.futures` executor or a `dask.distributed.Client`. With None, there is a thread on each core.
AnyExecutor: TypeAlias = Any

_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int  # Of the tasks that run at once.
    client: Any = None

    @property
    def share_memory(self) -> bool:
        return isinstance(self.executor, ThreadPoolExecutor)

    def share(self, value: T) -> T:
        """Return what to pass to tasks in place of a large value. A cluster is sent it once."""
        if self.client is None:
            return value
        # Scattering would be lost with its worker. As a task's argument, the scheduler keeps it to give out again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(_Kept(value).open, pure=False)

    def submit(self, task: Callable[..., T], *arguments: Any) -> Future[T]:
        if self.share_memory:
            return self.executor.submit(task, *arguments)
        return self.executor.submit(_on_one_core, task, *arguments)


@dataclass(frozen=True, repr=False)
class _Kept:
    """Hides a value from Dask, which would search its fields for other tasks."""

    value: Any

    def open(self) -> Any:
        return self.value


def _on_one_core(task: Callable[..., T], *arguments: Any) -> T:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):  # As at home, where sums must round alike.
        return task(*arguments)


def check_executor(executor: AnyExecutor) -> None:
    if executor is not None and not hasattr(executor, "submit"):
        raise LearnloopError(
            f"The executor is {executor!r}. Give one from concurrent.futures or a Dask client, or leave it out."
        )


@contextmanager
def workers_of(executor: AnyExecutor) -> Iterator[Workers]:
    check_executor(executor)
    if executor is None:
        with ThreadPoolExecutor(cores()) as pool:
            yield Workers(pool, cores())
    elif hasattr(executor, "get_executor"):
        if not (threads := sum(executor.nthreads().values())):
            raise LearnloopError("The Dask scheduler has no workers. Start some with `dask worker ADDRESS`.")
        yield Workers(executor.get_executor(pure=False), threads, executor)
    else:
        # Processes beyond the cores would only share them, and the plan counts on a core for each.
        yield Workers(executor, min(getattr(executor, "_max_workers", None) or cores(), cores()))


@contextmanager
def connected(address: str | None) -> Iterator[AnyExecutor]:
    """Yield a client of the Dask scheduler at this address, or None if there is no address."""
    if address is None:
        yield None
        return
    with extra("dask"):
        from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise LearnloopError(
            f"Cannot reach a Dask scheduler at {address}. Give the address that `dask scheduler` printed, such as "
            "tcp://10.0.0.1:8786."
        ) from error
    with client:
        yield client
