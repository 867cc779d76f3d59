from typing import Annotated

from typer import Option

from learnloop.cli.cluster import Scale
from learnloop.cli.finishing import check_outputs, finish, model_path
from learnloop.cli.options import Ignore, Keep, ModelFile, Pretrained, ReportFile, Seed, pretrained_of
from learnloop.cli.printing import AsJson
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions


@with_read_options
def outliers(
    data: DataFiles,
    normal: Annotated[bool, Option("--normal", help="The rows are all known to be normal.")] = False,
    false_alarm_rate: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of normal rows that may be flagged. [default: 0.01 from 200 rows]"),
    ] = None,
    target: Annotated[str | None, Option(metavar="COL", help="Measure against this column: 1, 0 or blank.")] = None,
    positive: Annotated[str | None, Option(metavar="LABEL", help="The label of an outlier, if it is not 1.")] = None,
    output: ModelFile = None,
    report: ReportFile = None,
    ignore: Ignore = None,
    keep: Keep = None,
    scale: Scale = "auto",
    pretrained: Pretrained = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Score each row by how unlike the others it is, flag the oddest, and say why."""
    from learnloop.unsupervised.anomalies.outliers import outliers

    output = output or model_path(data, "outliers")
    check_outputs(data, output, report)
    found = outliers(
        data,
        normal=normal,
        false_alarm_rate=false_alarm_rate,
        target=target,
        positive=positive,
        ignore=ignore or (),
        keep=keep or (),
        scale=scale,
        pretrained=pretrained_of(pretrained),
        seed=seed,
        reading=reading,
    )
    rows = ["NEW.csv"] if normal else map(str, data)
    finish(found, output, report, as_json, then=("predict", "{model}", *rows, "-o", "scored.csv"))
