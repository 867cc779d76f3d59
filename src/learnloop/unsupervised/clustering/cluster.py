"""From a raw table to its groups."""

import sys
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from learnloop.arguments import check_method, check_seed, check_whole
from learnloop.arrays import Floats, Ints
from learnloop.data.batches import is_large, read_batches
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.sampling import read_sample
from learnloop.data.summaries import FEWEST_ROWS_TO_NAME
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.features.pretrained.attaching import Pretrained, with_pretrained
from learnloop.features.usable import named_columns
from learnloop.findings import Finding
from learnloop.unsupervised.clustering.assigning import Assigner, Prototypes, means, sizes
from learnloop.unsupervised.clustering.judging import judge
from learnloop.unsupervised.clustering.methods import METHODS, UNSTABLE, Sample, best_method
from learnloop.unsupervised.clustering.profiles import GroupTally, word_traits
from learnloop.unsupervised.clustering.result import Clustering
from learnloop.unsupervised.clustering.survey import blurs
from learnloop.unsupervised.fitting_space import fit_space
from learnloop.unsupervised.kmeans import refined
from learnloop.unsupervised.metric import RowMetric
from learnloop.wording import listing

MOST_GROUPS = 200

_SAMPLE_ROWS = 4000
_MOST_LLOYD_CELLS = 2_000_000  # Beyond this, k-means goes through the rows once, in mini-batches.
_STREAM_SAMPLE_ROWS = 50_000


def cluster(
    data: Data,
    groups: int | None = None,
    *,
    method: str = "auto",
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    scale: str = "auto",
    batches: bool = False,
    pretrained: Pretrained = None,
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> Clustering:
    """Find groups of like rows, or say that there are none.

    Args:
        data: Any table that `learn` takes.
        groups: How many to make. By default, as many as are parted by valleys in the density of the rows.
        method: "kmeans", "mixture", "valleys", "hierarchical" or "density". "auto" chooses among the first three.
        ignore: Columns to leave out.
        keep: Columns to use even if they look like identifiers.
        scale: "each" standardises every number; "together" keeps numbers that share a unit in proportion.
        batches: Run k-means through a file a batch at a time, so that it need not fit in memory.
        pretrained: True, or a model's name, to compare text and pictures by their embeddings.
        seed: Seeds every random choice.
        reading: How a file is written, where that should not be guessed.
    """
    if batches and pretrained:
        raise LearnloopError("Embedding needs all the rows at once. Leave out batches, or pretrained.")
    seed = check_seed(seed)
    method = check_method(method, ["auto", *METHODS])
    groups = None if groups is None else check_whole(groups, "groups", 1, MOST_GROUPS)
    if batches:
        if method not in ("auto", "kmeans"):
            raise LearnloopError(
                f"Only k-means works in batches. Leave out the method {method!r}, or leave out batches."
            )
        most = _STREAM_SAMPLE_ROWS if is_large(data) else sys.maxsize  # Anything else, such as a pipe, is read once.
        method, (table, rows) = "kmeans", read_sample(data, most, options=reading)
    else:
        rows = len(table := as_table(data, options=reading))
    table = with_pretrained(table, pretrained, ignore := named_columns(table, ignore, "ignore"))
    metric = RowMetric.fit(fit_space(table, ignore=ignore, keep=keep, scale=scale), table)
    with threadpool_limits(1):  # The fits are small, and threads would cost more than they save.
        result = _cluster(table, metric, groups, method, seed)
    return result if rows == len(table) else _through_the_file(result, data, reading)


def _through_the_file(result: Clustering, data: Data, reading: ReadOptions) -> Clustering:
    """Move the centres that a sample of a file gave, by reading all of it again."""
    # The sample's rows go on weighing on the centres, but are then taken out of the tally, which meets them again.
    of_sample, labels = result.tally, []
    for batch in read_batches(data, result.columns, reading):
        labels.append((result := result.continued(batch)).labels.astype(np.int16))
    return replace(result, tally=result.tally.plus(of_sample, -1), labels=np.concatenate(labels))


def _cluster(table: Table, metric: RowMetric, groups: int | None, method: str, seed: int) -> Clustering:
    matrix = metric.space.transform(table)
    points = metric.of_matrix(matrix)
    rows = _sample_rows(points, groups or 2, seed)
    sample = Sample(points[rows].astype(np.float64), blurs(metric, points[rows], np.isnan(matrix[rows])), seed)
    wanted = min(groups or sample.survey.count, sample.distinct)
    if wanted == 1:
        method, assigner = "kmeans", METHODS["kmeans"](sample, 1)
    elif method == "auto":
        method, assigner = best_method(sample, wanted)
    else:
        assigner = METHODS[method](sample, wanted)
    if method == "kmeans" and len(rows) < len(points):
        assigner = _kmeans_on_all(points, assigner, sizes(assigner.assign(sample.points), wanted), seed)

    counts = sizes(assigner.assign(points))
    count = int(np.count_nonzero(counts))
    assigner = assigner.renumbered(np.argsort(-counts, kind="stable")[:count])
    labels = assigner.assign(points)
    scores, stabilities = judge(sample, labels[rows], method, count)
    result = Clustering(
        method=method,
        natural_count=sample.survey.count,
        scores=scores,
        findings=(),
        labels=labels,
        metric=metric,
        assigner=assigner,
        middles=means(points, labels, count),
        tally=GroupTally.of(matrix, labels, count),
        stabilities=stabilities,
        words=word_traits(metric.space, table, labels, count),
    )
    findings = (*_findings(result, groups, sample), *metric.space.findings)
    return replace(result, findings=findings).glimpsing(table, points)


def _sample_rows(points: Floats, groups: int, seed: int) -> Ints:
    rows = np.sort(np.random.default_rng(seed).permutation(len(points))[:_SAMPLE_ROWS])
    if len(rows) < len(points) and len(np.unique(points[rows], axis=0)) < groups:
        # Among very many repeats, a sample misses the rare rows.
        first = np.unique(points.view(f"V{points.shape[1] * points.itemsize}"), return_index=True)[1]
        rows = np.union1d(rows, first[:_SAMPLE_ROWS])
    return rows


def _kmeans_on_all(points: Floats, start: Assigner, counts: Ints, seed: int) -> Prototypes:
    assert isinstance(start, Prototypes)
    if len(points) * max(points.shape[1], len(counts)) > _MOST_LLOYD_CELLS:
        return start.moved(points[np.random.default_rng(seed).permutation(len(points))], counts)
    return replace(start, points=refined(points.astype(np.float64), start.points, rounds=50).points)


def _findings(result: Clustering, asked: int | None, sample: Sample) -> list[Finding]:
    notes, count = {}, result.count
    if not result.has_groups:
        few = ", though so few rows could hardly show one" if result.rows < 40 else ""
        then = (
            "To cut them into segments anyway, give the number of groups" if count == 1 else "These are segments of it"
        )
        notes["no_groups"] = f"The rows form one mass, with no valley between any parts of it{few}. {then}."
    elif asked and asked != result.natural_count:
        notes["other_count"] = f"Left to itself, clustering finds {result.natural_count} groups in these rows."
    if asked and asked > sample.distinct:
        notes["few_rows"] = f"{asked} groups were asked for, but there are only {sample.distinct} distinct rows."
    elif count != (wanted := asked or result.natural_count):
        notes["fewer_groups" if count < wanted else "more_groups"] = (
            f"The method {result.method!r} gave {count} rather than {wanted} groups. 'kmeans' makes any number."
        )
    if shaky := [group.number for group in result.groups if group.stability < UNSTABLE]:
        notes["suspect_groups"] = (
            f"Clustering part of the rows often fails to find {_named(shaky)} again. "
            "Do not read much into that split, or ask for fewer groups."
        )
    if result.method in ("hierarchical", "density"):
        notes["holds_rows"] = (
            f"This method places a new row by its nearest neighbour, so a saved file holds {len(sample.points):,} "
            "training rows, scaled. Share it only as you would share those."
        )
    elif tiny := [group.number for group in result.groups if group.rows < FEWEST_ROWS_TO_NAME]:
        notes["holds_rows"] = (
            f"There are under {FEWEST_ROWS_TO_NAME} rows in {_named(tiny)}. They may be outliers, and the centres in "
            "a saved file all but give them away."
        )
    return [Finding(kind, (), message) for kind, message in notes.items()]


def _named(groups: list[int]) -> str:
    return f"group{'s' * (len(groups) > 1)} {listing(groups, 12)}"
