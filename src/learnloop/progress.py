"""A live line on the terminal while long work runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(seconds: float = float("inf"), *, shown: bool = True) -> Iterator[Callable[[str], None]]:
    """Yield a function that says what is happening. Off a terminal it says nothing."""
    if not shown or sys.stderr is None or not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    budget = TextColumn(f"of at most {seconds:.0f} s" if seconds < float("inf") else "")
    columns = SpinnerColumn(), TimeElapsedColumn(), budget, TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    ) as display:
        line = display.add_task("Starting")
        yield lambda text: display.update(line, description=text)
