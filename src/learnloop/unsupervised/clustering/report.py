"""A clustering as a report."""

from itertools import combinations

import numpy as np

from learnloop.estimate import figure, percent
from learnloop.report.findings import findings_section
from learnloop.report.sections import (
    Axis,
    Bar,
    Bars,
    Block,
    Branch,
    Diagram,
    HeatMap,
    Listing,
    Report,
    Section,
    Stat,
    Stats,
    Tone,
)
from learnloop.unsupervised.clustering.assigning import NOISE
from learnloop.unsupervised.clustering.result import Clustering
from learnloop.unsupervised.glimpse import shown

_MOST_DRAWN = 20
_MOST_COORDINATES = 16
_MOST_COLUMNS = 7
_MEANINGS = {"stability": "1 if other rows give the same groups", "silhouette": "1 if tight and far apart"}


def clustering_report(found: Clustering) -> Report:
    stats = [Stat("Rows", f"{found.rows:,}"), Stat("Groups", str(found.count) if found.count > 1 else "None")]
    for name, score in found.scores.items():
        detail = f"{score.span()}; {_MEANINGS[name]}"
        stats.append(Stat(name.capitalize(), figure(score.value), detail))
    several = found.count > 1
    sections = [
        Section("The groups", _groups(found) if several else []),
        Section("Map", _map(found)),
        Section("What sets them apart", _contrasts(found) if several else []),
        Section("Typical rows", _typical(found) if several else []),
        Section("Which are alike", [_tree(found)] if 2 < found.count <= _MOST_DRAWN else []),
        findings_section(found.findings),
    ]
    tone: Tone = (
        "warning" if any(finding.is_caution for finding in found.findings) else "good" if found.has_groups else "plain"
    )
    return Report("Groups of like rows", found.headline(), tone, [Stats(stats)], sections)


def _groups(found: Clustering) -> list[Block]:
    rows = [
        [str(own.number), f"{own.rows:,}", percent(own.share), f"{own.stability:.2f}", own.description]
        for own in found.groups
    ]
    caption = "Stability is a group's overlap with its best match when part of the rows is clustered afresh."
    return [Listing(["Group", "Rows", "Share", "Stability", "What it is like"], rows, caption=caption)]


def _map(found: Clustering) -> list[Block]:
    drawn, blocks = found.groups[:_MOST_DRAWN], list[Block]()
    if found.glimpse:
        names = {own.number: f"Group {own.number}" if found.count > 1 else "" for own in drawn} | {NOISE: "No group"}
        flat = "Groups that overlap in two dimensions may be apart in the rest." * (found.metric.space.width > 2)
        blocks.append(found.glimpse.dots.plot("A sample of the rows", names, flat))
    if found.count > 1:
        blocks.append(Bars("Sizes", [Bar(f"Group {own.number}", own.share, percent(own.share)) for own in drawn]))
    return blocks


def _contrasts(found: Clustering) -> list[Block]:
    strengths, coordinates = found.tally.strengths[:_MOST_DRAWN], found.metric.space.coordinates
    if not len(named := found.metric.space.of_kind("number", "flag", "level")):
        return []
    places = named[np.argsort(-np.ptp(strengths[:, named], axis=0), kind="stable")[:_MOST_COORDINATES]]
    rows = Axis("Column", ticks=[str(coordinates[place]) for place in places])
    columns = Axis("Group", ticks=[str(number) for number in range(len(strengths))])
    caption = "Each group's mean less that of all rows, in standard deviations, for the columns that differ most."
    return [HeatMap("Above and below the average", rows, columns, strengths[:, places].T, "+z.1f", caption=caption)]


def _typical(found: Clustering) -> list[Block]:
    if found.glimpse is None:
        return ["A saved clustering keeps no typical rows. `typical_rows(data)` finds them again."]
    telling = [trait.column for group in found.groups for trait in group.traits]
    names = list(dict.fromkeys([*telling, *(column.name for column in found.columns)]))[:_MOST_COLUMNS]
    cells = found.glimpse.rows
    rows = zip(cells.to_series(), *(cells.get_column(name) for name in names), strict=True)
    caption = "The rows nearest the middle of each group."
    return [Listing(["Group", *names], [[shown(cell) for cell in row] for row in rows], caption=caption)]


def _tree(found: Clustering) -> Diagram:
    """Merge the groups by Ward's rule, which for hierarchical clustering gives the top of its own tree."""
    nodes = {
        Branch(f"Group {own.number}", f"{own.rows:,} rows"): (max(own.rows, 1), middle)
        for own, middle in zip(found.groups, found.middles, strict=True)
    }

    def cost(pair: tuple[Branch, Branch]) -> float:
        (rows, middle), (other_rows, other) = nodes[pair[0]], nodes[pair[1]]
        return float(rows * other_rows / (rows + other_rows) * ((middle - other) ** 2).sum())

    while len(nodes) > 1:
        pair = min(combinations(nodes, 2), key=cost)
        (rows, middle), (other_rows, other) = (nodes.pop(branch) for branch in pair)
        joined = Branch(
            f"{rows + other_rows:,} rows", f"middles {figure(float(np.linalg.norm(middle - other)))} apart", "", pair
        )
        nodes[joined] = rows + other_rows, (rows * middle + other_rows * other) / (rows + other_rows)
    return Diagram("The groups as a tree", next(iter(nodes)), "The most alike are joined first.")
