from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from learnloop.cli.environment_options import EnvOptions, GridShape, env_options, grid_shape, model_name, named_values
from learnloop.cli.finishing import check_outputs, finish, model_path
from learnloop.cli.options import ModelFile, ReportFile
from learnloop.cli.printing import AsJson, note
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError


@with_read_options
def plan(
    source: Annotated[
        str,
        Argument(
            metavar="DATA|ENV",
            help="A table of state, action, next_state, reward, and optionally probability and terminated. "
            "Or the name of a Gymnasium environment that exposes its transitions, such as FrozenLake-v1.",
        ),
    ],
    discount: Annotated[float, Option(help="What a reward is worth for each step that it lies ahead.")] = 0.99,
    method: Annotated[str, Option(help="value-iteration or policy-iteration.")] = "value-iteration",
    column: Annotated[
        list[str] | None, Option(metavar="PART=COL", help="A column's own name, as in next_state=after. Repeatable.")
    ] = None,
    option: EnvOptions = None,
    grid: GridShape = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Also write each state's action and value.")] = None,
    output: ModelFile = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Work out the best action in every state, from known transitions."""
    from learnloop.data.destination import check_output
    from learnloop.data.writing import write_frame
    from learnloop.reinforcement.environments.opening import opened
    from learnloop.reinforcement.planning.plan import is_environment, plan

    inputs = [] if is_environment(source) else [Path(source)]
    output = output or (model_path(inputs, "plan") if inputs else model_name(source, "plan"))
    check_outputs(inputs, output, report)
    check_output(table, [*inputs, output, report], rows=True)
    if inputs and option:
        raise LearnloopError(f"--option is for making an environment, and {source} is a table. Leave it out.")
    columns = named_values(column, "--column", "next_state=after")
    with nullcontext(inputs) if inputs else opened(source, **env_options(option)) as given:
        found = plan(given, discount, method=method, columns=columns, grid=grid_shape(grid), reading=reading)
    finish(found, output, report, as_json, then=())
    if table:
        write_frame(found.policy, table)
        note(f"Wrote {table}.")
