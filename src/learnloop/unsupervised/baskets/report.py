"""Association rules in words and pictures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from learnloop.data.summaries import spread_rows
from learnloop.estimate import figure
from learnloop.findings import noticed
from learnloop.report.findings import findings_section
from learnloop.report.sections import (
    Axis,
    Bar,
    Bars,
    Block,
    Curve,
    HeatMap,
    Listing,
    Plot,
    Report,
    Section,
    Stat,
    Stats,
)
from learnloop.unsupervised.baskets.forms import FORMS
from learnloop.wording import counted

if TYPE_CHECKING:
    from learnloop.unsupervised.baskets.rule_set import AssociationRules

_HEADER = ("Rule", "Support", "Confidence", "Lift", "Baskets")
_MOST_DOTS = 800


def describe(found: "AssociationRules") -> str:
    lines = [_verdict(found), _settings(found)]
    if rows := _rows(found, _varied(found, 10)):
        lines += ["", "  support  confidence    lift  rule"]
        lines += [f"  {support:>7}  {confidence:>10}  {lift:>6}  {rule}" for rule, support, confidence, lift, _ in rows]
    return "\n".join([*lines, *noticed(found.findings)])


def rules_page(found: "AssociationRules") -> Report:
    sure = int(found.significant.sum())
    stats = [
        Stat("Baskets", f"{found.baskets:,}", f"of {found.distinct_items:,} items"),
        Stat("Frequent itemsets", f"{sum(found.itemsets):,}", f"support {found.support:g} or more"),
        Stat("Rules", f"{len(found):,}", f"confidence {found.confidence:g} or more"),
        Stat("Significant", f"{sure:,}", "beyond chance"),
    ]
    return Report(
        title="Association rules",
        verdict=_verdict(found),
        tone="good" if sure else "warning",
        opening=[Stats(stats), _settings(found)],
        sections=[
            Section("Rules", list(_listings(found))),
            Section("All the rules at once", list(_pictures(found))),
            Section("The baskets", list(_baskets(found))),
            findings_section(found.findings),
        ],
    )


def _verdict(found: "AssociationRules") -> str:
    opening = f"Found {counted(len(found), 'rule')} in {counted(found.baskets, 'basket')}"
    if sure := int(found.significant.sum()):
        return f"{opening}. {sure:,} of them {'is' if sure == 1 else 'are'} stronger than chance could explain."
    return (
        f"{opening}, but chance could explain {'it' if len(found) == 1 else 'any of them'}."
        if len(found)
        else f"{opening}."
    )


def _settings(found: "AssociationRules") -> str:
    pruned = f" Pruned {found.pruned:,} that add nothing to a simpler rule." * bool(found.pruned)
    return (
        f"Read {found.distinct_items:,} items, as {FORMS[found.layout.form or 'lines']}. "
        f"Rules have a support of {found.support:g} ({100 * found.support:g}% of baskets) or more, "
        f"and a confidence of {found.confidence:g} or more."
        f"{pruned}"
    )


def _varied(found: "AssociationRules", count: int) -> list[int]:
    """Return the first rules, passing over near repeats of those taken, but never for a rule that may be chance."""
    if len(found) <= count:
        return list(range(len(found)))
    sure = int(found.significant.sum())  # Those come first.
    taken: dict[int, set[int]] = {}
    for row in range(min(sure if sure >= count else len(found), 5000)):
        items = {*found.rules.antecedents[row].tolist(), int(found.rules.consequents[row])} - {-1}
        shared = [len(items & other) for other in taken.values()]
        if row < sure <= count or (max(shared, default=0) < 2 and sum(shared) <= len(items)):
            taken[row] = items
        if len(taken) == count:
            break
    repeats = [row for row in range(min(sure, count)) if row not in taken]
    return sorted([*taken, *repeats[: count - len(taken)]])


def _rows(found: "AssociationRules", rows: list[int]) -> list[tuple[str, ...]]:
    return [
        (
            f"{', '.join(map(str, antecedent))} -> {consequent[0]}{'' if sure else ' (could be chance)'}",
            f"{support:.2%}",
            f"{confidence:.0%}",
            figure(lift),
            f"{count:,}",
        )
        for antecedent, consequent, support, confidence, lift, count, sure in found.table[rows].iter_rows()
    ]


def _listings(found: "AssociationRules") -> Iterator[Block]:
    if not len(found):
        return
    yield (
        "Support is the share of all baskets that hold a rule's items. Confidence is how often the item on the right "
        "comes with those on the left, and lift is how many times more often that is than usual. A rule says what goes "
        "together, not what causes what."
    )
    caption = "By the least lift that the counts make likely, passing over near repeats of those above."
    yield Listing(_HEADER, _rows(found, _varied(found, 20)), "The strongest", caption)
    if len(found) > 20 and found.significant.any():
        commonest = np.argsort(-found.rules.counts[found.significant], kind="stable")[:10]  # Those come first.
        yield Listing(_HEADER, _rows(found, commonest.tolist()), "The commonest", "Among the significant rules.")


def _pictures(found: "AssociationRules") -> Iterator[Block]:
    if not len(found):
        return
    shown = found.table[spread_rows(len(found), _MOST_DOTS)]
    groups = {"significant": shown.filter(shown["significant"]), "could be chance": shown.filter(~shown["significant"])}
    caption = f"{len(shown):,} of the rules, evenly chosen." * (len(shown) < len(found))
    for name, axis in (("confidence", Axis("Confidence", "percent")), ("lift", Axis("Lift", "log"))):
        dots = [
            Curve(rows["support"].to_numpy(), rows[name].to_numpy(), label, "dots") for label, rows in groups.items()
        ]
        curves = [curve for curve in dots if len(curve.x)]
        yield Plot(f"{axis.label} and support", Axis("Support", "log"), axis, curves, caption=caption)

    simple = ((found.rules.antecedents >= 0).sum(axis=1) == 1).nonzero()[0]
    simple = simple[np.argsort(-found.rules.counts[simple], kind="stable")]
    left, right = found.rules.antecedents[simple, 0], found.rules.consequents[simple]
    rows = list(dict.fromkeys(left.tolist()))[:12]
    columns = list(dict.fromkeys(right[np.isin(left, rows)].tolist()))[:6]
    lifts = np.full((len(rows), len(columns)), np.nan)
    for at in (np.isin(left, rows) & np.isin(right, columns)).nonzero()[0]:
        lifts[rows.index(left[at]), columns.index(right[at])] = found.table["lift"][int(simple[at])]
    if lifts.size > 1:
        ticks = [[str(found.items.labels[item]) for item in side] for side in (rows, columns)]
        yield HeatMap(
            "Lift of the commonest pairs",
            Axis("With", ticks=ticks[0]),
            Axis("comes", ticks=ticks[1]),
            lifts,
            shades=np.clip(np.log2(lifts) / 2, -1, 1),
            caption="A blank means that the pair makes no rule.",
        )


def _baskets(found: "AssociationRules") -> Iterator[Block]:
    shares = found.item_counts[:12] / found.baskets
    if len(shares):
        bars = [Bar(str(name), share, f"{share:.1%}") for name, share in zip(found.items.labels, shares, strict=False)]
        yield Bars("The commonest items", bars, "The share of baskets that hold each.")
    sizes = found.basket_sizes
    columns = Curve(np.arange(len(sizes) + 1) - 0.5, sizes, style="columns")
    yield Plot("Sizes of the baskets", Axis("Items"), Axis("Baskets"), [columns])
