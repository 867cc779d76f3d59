import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from learnloop.cli import finishing, printing
from learnloop.cli.options import ModelFile, ReportFile, Seed
from learnloop.cli.reading_options import with_read_options
from learnloop.cli.saved import saved
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError


@with_read_options
def language(
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help="Text files, a table with text, or a saved MODEL to ask.")
    ],
    text: Annotated[str | None, Option(metavar="COL", help="The table's column of text.")] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="auto to blend in n-grams, or network. [default: auto]")
    ] = None,
    seconds: Annotated[float | None, Option(metavar="N", help="The most time to take. [default: 60]")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Learn from N batches, with no clock.")] = None,
    prompt: Annotated[str | None, Option(metavar="TEXT", help="Write on from this text, which may be empty.")] = None,
    length: Annotated[int, Option(metavar="N", help="How many characters to write.")] = 300,
    temperature: Annotated[float, Option(metavar="T", help="0 takes the likeliest; 1 follows the model.")] = 0.8,
    surprise: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Print its bits per character. Repeatable.")
    ] = None,
    output: ModelFile = None,
    report: ReportFile = None,
    seed: Seed = 0,
    as_json: printing.AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn to predict the next character of your text; then score other text, or write more."""
    from learnloop.language.model import LanguageModel

    asking = prompt is not None or bool(surprise)
    learning = {"--text": text, "--method": method, "--seconds": seconds, "--steps": steps}
    model = saved(
        data[0], LanguageModel, learning | {"--output": output, "--report": report}, asking=asking or bool(data[1:])
    )
    if model is None:
        from learnloop.language.learn import language_model

        output = output or finishing.model_path(data, "language")
        finishing.check_outputs(data, output, report)
        budget = 60 if seconds is None else seconds
        model = language_model(
            data, text, method=method or "auto", seconds=budget, steps=steps, seed=seed, reading=reading
        )
        with redirect_stdout(sys.stderr if asking else sys.stdout):
            finishing.finish(model, output, report, as_json and not asking, ("language", "{model}", "--prompt", "The"))
    elif data[1:]:
        raise LearnloopError(f"To score a table of texts, run: {printing.command_line('predict', *data)}")

    surprises = {given: model.surprise(given) for given in surprise or ()}
    answers: dict[str, Any] = {"bits_per_character": surprises} if surprises else {}
    if prompt is not None:
        answers["text"] = model.generate(prompt, length, temperature=temperature, seed=seed)
    if as_json and asking:
        printing.show_json(answers)
        return
    for given, bits in surprises.items():
        printing.show(f"{bits:.3f}  {given}")
    if prompt is not None:
        printing.show(answers["text"])
