"""What decisions are worth, as a section of a report."""

from learnloop.decisions.threshold import Delivery
from learnloop.decisions.worth import Worth
from learnloop.estimate import figure
from learnloop.report.sections import Axis, Block, Curve, Listing, Note, Plot, Section, Stat, Stats


def decisions_section(result: Worth | Delivery) -> Section:
    return Section("Decisions", _worth(result) if isinstance(result, Worth) else _delivery(result))


def _worth(worth: Worth) -> list[Block]:
    header, *rows = worth.comparison()
    clear = all(other.saving.low > 0 for other in worth.alternatives.values())
    caption = "Costs follow from what really happened. Each saving compares the two ways on the same rows."
    blocks: list[Block] = [Note(worth.verdict, "good" if clear else "warning"), Listing(header, rows, caption=caption)]
    if worth.actions:
        blocks.append(_actions(worth))
    if worth.by_threshold:
        blocks.append(_by_threshold(worth))
    return blocks


def _actions(worth: Worth) -> Listing:
    rows = [[str(action), f"{count:,}", f"{count / worth.rows:.1%}"] for action, count in worth.actions.items()]
    if not worth.limits:
        return Listing(["Action", "Rows", "Share"], rows, "Actions")
    for row, action in zip(rows, worth.actions, strict=True):
        row += [f"{worth.limits[action]:,}", figure(worth.one_more[action])] if action in worth.limits else ["", ""]
    caption = "These rows were decided as one call. The saving is the fall in expected cost from room for one more row."
    return Listing(["Action", "Rows", "Share", "Limit", "One more would save"], rows, "Actions and limits", caption)


def _by_threshold(worth: Worth) -> Plot:
    costs = worth.by_threshold.values()
    low, high = [cost.low for cost in costs], [cost.high for cost in costs]
    return Plot(
        "Cost against threshold",
        Axis(f"Threshold on the probability of {worth.positive}", limits=(0, 1)),
        Axis("Cost a row"),
        [
            Curve(list(worth.by_threshold), [cost.value for cost in costs], "one threshold", low=low, high=high),
            Curve([0, 1], [worth.cost.value] * 2, "these decisions", "guide"),
        ],
        caption=(
            f"Rows at or above the threshold get the action that is cheapest if they are {worth.positive!r}, and the "
            f"rest the one that is cheapest if they are not{', with no limits' if worth.limits else ''}. "
            "The band is a 95% interval."
        ),
    )


def _delivery(delivery: Delivery) -> list[Block]:
    shares = {"Flagged": delivery.flagged, "Precision": delivery.precision, "Recall": delivery.recall}
    stats = [
        Stat(name, f"{share.value:.1%}", f"95% interval {share.low:.1%} to {share.high:.1%}")
        for name, share in shares.items()
        if share.value == share.value
    ]
    return [Stats([Stat("Threshold", figure(delivery.threshold), f"for {delivery.positive}"), *stats])]
