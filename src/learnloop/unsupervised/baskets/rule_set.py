"""What `rules` returns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl

from learnloop.arguments import as_list, check_whole
from learnloop.arrays import Bools, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.ids import Identifiers
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.findings import Finding, warn
from learnloop.frozen import frozen
from learnloop.result import Result
from learnloop.unsupervised.baskets.deriving import RuleCounts
from learnloop.unsupervised.baskets.frequent import item_lists
from learnloop.unsupervised.baskets.reading import BasketLayout, Baskets, read_new_baskets
from learnloop.unsupervised.baskets.report import describe, rules_page
from learnloop.unsupervised.baskets.suggesting import best_rules
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.report.sections import Report

Basket = Iterable[Any] | Mapping[str, Any] | str

_SUMMARISED_RULES = 20


@frozen
class AssociationRules(Result):
    """Rules of the form "baskets with these items tend to hold that one too". It holds counts, and no basket."""

    use: ClassVar[str] = "Give baskets to its `predict` or `suggest`, or to `learnloop predict`."

    items: Identifiers  # The frequent ones, commonest first.
    item_counts: Ints
    rules: RuleCounts
    significant: Bools
    baskets: int
    basket_sizes: Ints  # How many baskets hold no item, one, two and so on.
    distinct_items: int
    itemsets: tuple[int, ...]  # How many are frequent, of each length.
    support: float
    confidence: float
    pruned: int
    layout: BasketLayout
    findings: tuple[Finding, ...]

    def __len__(self) -> int:
        return len(self.rules)

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each rule: the significant ones first, and then by the least lift that the counts make likely."""
        rules = self.rules
        return pl.DataFrame(
            {
                "antecedent": item_lists(rules.antecedents, self.items),
                "consequent": item_lists(rules.consequents[:, None], self.items),
                "support": rules.counts / self.baskets,
                "confidence": rules.confidence,
                "lift": self._lift(rules),
                "count": rules.counts,
                "significant": self.significant,
            }
        )

    def suggest(self, basket: Basket, top: int = 5) -> pl.DataFrame:
        """Return up to `top` items that the basket lacks, each with a rule's `confidence`, `lift` and antecedent.

        The surest come first, so that 90 of 100 goes before 2 of 2. For rules from a table, give some of a row's cells.
        """
        check_whole(top, "top", least=1)
        warn((read := self._read_one(basket)).findings)
        return self._suggestions(self._best(read, top)[1])

    def predict(self, data: Data, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return the best suggestion for each basket as `prediction`, which is null where no rule applies."""
        warn((read := self._read(data, self.layout, reading)).findings)
        return self.predictions(read)

    def predict_one(self, row: Basket) -> dict[str, Any]:
        """Return `predict`'s columns for one basket, as a dict."""
        warn((read := self._read_one(row)).findings)
        return self.predictions(read).row(0, named=True)

    def batches(self, data: Data, reading: ReadOptions) -> Iterator[Baskets]:
        """Yield all the baskets at once, since one order's rows may lie anywhere in a file."""
        yield self._read(data, self.layout, reading)

    def shown(self, read: Baskets) -> Table:
        """Return the user's own columns, to be written beside the predictions."""
        return Table({}, {}, read.frame)

    def predictions(self, read: Baskets) -> pl.DataFrame:
        """Do `predict`'s work on baskets that have been read."""
        rows, chosen = self._best(read, 1)
        place = pl.Series([None], dtype=pl.Int64).new_from_index(0, read.size).scatter(rows, np.arange(len(rows)))
        return self._suggestions(chosen).rename({"item": "prediction"}).select(pl.all().gather(place))

    def _unknown(self, read: Baskets) -> list[Finding]:
        """Return a finding if most of the baskets' items are not among the frequent ones, as after a misreading."""
        codes = self._codes(read.names)
        if read.layout.columns or not len(read.items) or np.mean(codes[read.items] < 0) < 0.5:
            return []
        names = [read.names.labels[item] for item in np.unique(read.items) if codes[item] < 0]
        message = f"No rule knows of {listing(names)}. They were rare or absent in learning, or are spelled otherwise."
        return [Finding("unknown_items", (), message)]

    def _read(self, data: Data, layout: BasketLayout, reading: ReadOptions = GUESS) -> Baskets:
        read = read_new_baskets(data, layout, self.items, reading)
        return replace(read, findings=(*read.findings, *self._unknown(read)))

    def _read_one(self, basket: Basket) -> Baskets:
        if isinstance(basket, Mapping):
            row = dict.fromkeys(each.column.name for each in self.layout.columns) | dict(basket)
            return self._read([row], self.layout)
        return self._read([as_list(basket)], replace(self.layout, columns=()))

    def _best(self, read: Baskets, top: int) -> tuple[Ints, Ints]:
        # A cell rules out its column's other values, even if it is itself too rare to be in a rule.
        columns = {name: at for at, each in enumerate(self.layout.columns) for name in each.names}
        groups = np.array([columns.get(name, at) for at, name in enumerate(self.items.labels)], dtype=np.int64)
        codes = self._codes(read.names)
        if rare := [at for at, name in enumerate(read.names.labels) if codes[at] < 0 and name in columns]:
            codes[rare] = len(groups) + (column := np.array([columns[read.names.labels[at]] for at in rare]))
            groups = np.append(groups, np.arange(column.max() + 1))
        groups = np.unique(groups, return_inverse=True)[1]
        items = codes[read.items]
        return best_rules(self.rules, groups, read.rows[items >= 0], items[items >= 0], top)

    def _codes(self, names: Identifiers) -> Ints:
        codes = self.items.codes(names.labels)
        for at in (codes < 0).nonzero()[0]:
            codes[at] = self._spellings.get(Column("item", "category").canonical(names.labels[at]), -1)
        return codes

    @cached_property
    def _spellings(self) -> dict[str, int]:
        canonical = Column("item", "category").canonical
        return {canonical(name): code for code, name in reversed(list(enumerate(self.items.labels)))}

    def _suggestions(self, chosen: Ints) -> pl.DataFrame:
        rules = self.rules.take(chosen)
        return pl.DataFrame(
            {
                "item": self.items.series.gather(rules.consequents),
                "confidence": rules.confidence,
                "lift": self._lift(rules),
                "because": item_lists(rules.antecedents, self.items),
            }
        )

    def _lift(self, rules: RuleCounts) -> Floats:
        return rules.counts * self.baskets / (rules.occasions * self.item_counts[rules.consequents])

    def page(self) -> "Report":
        return rules_page(self)

    def summary(self) -> dict[str, Any]:
        return {
            "baskets": self.baskets,
            "items": self.distinct_items,
            "form": self.layout.form,
            "support": self.support,
            "confidence": self.confidence,
            "itemsets": sum(self.itemsets),
            "rules": len(self),
            "significant": int(self.significant.sum()),
            "pruned": self.pruned,
            "strongest": self.table.head(_SUMMARISED_RULES).to_dicts(),
            "findings": self.findings,
        }

    def __str__(self) -> str:
        return describe(self)

    def __repr__(self) -> str:
        return f"<AssociationRules: {len(self):,} from {self.baskets:,} baskets>"
