from typing import Annotated

from typer import Option

from learnloop.cli.finishing import check_outputs, finish, model_path
from learnloop.cli.options import Ignore, Keep, ModelFile, Pretrained, ReportFile, Seed, pretrained_of
from learnloop.cli.printing import AsJson
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions

Scale = Annotated[str, Option(help="auto, each to standardise every number, or together if they share a unit.")]


@with_read_options
def cluster(
    data: DataFiles,
    groups: Annotated[int | None, Option(metavar="N", help="How many to make. [default: as many as there are]")] = None,
    method: Annotated[str, Option(help="auto, kmeans, mixture, valleys, hierarchical or density.")] = "auto",
    output: ModelFile = None,
    report: ReportFile = None,
    ignore: Ignore = None,
    keep: Keep = None,
    scale: Scale = "auto",
    pretrained: Pretrained = None,
    batches: Annotated[bool, Option("--batches", help="Run k-means through a file too large for memory.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Find groups of like rows and describe each, or say that there are none."""
    from learnloop.unsupervised.clustering.cluster import cluster

    output = output or model_path(data, "cluster")
    check_outputs(data, output, report)
    found = cluster(
        data,
        groups,
        method=method,
        ignore=ignore or (),
        keep=keep or (),
        scale=scale,
        batches=batches,
        pretrained=pretrained_of(pretrained),
        seed=seed,
        reading=reading,
    )
    finish(
        found,
        output,
        report,
        as_json,
        then=("predict", "{model}", *map(str, data), "-o", "grouped.csv") * (found.count > 1),
    )
