"""What `spam_filter` returns. Using it needs no training library."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.costs_file import CostsSource, class_index
from learnloop.decisions.decide import decide, worth
from learnloop.decisions.goal import Goal
from learnloop.decisions.threshold import Delivery
from learnloop.decisions.worth import Worth
from learnloop.errors import LearnloopError
from learnloop.evaluation.evaluate import Evaluation, evaluate
from learnloop.evaluation.held_out import HeldOut
from learnloop.findings import Finding, warn
from learnloop.frozen import frozen
from learnloop.logits import sigmoid
from learnloop.mail.reading import COLUMNS, TARGET, Messages, TextColumns, mail_batches, read_labelled, read_mail, shown
from learnloop.mail.stamping import stamped
from learnloop.mail.weights import TokenWeights
from learnloop.result import Evaluated, Result
from learnloop.uncertainty.belief import Belief, Wanted, belief_columns

if TYPE_CHECKING:
    from learnloop.evaluation.drift import Drift
    from learnloop.report.sections import Report

# In units of one spam in the inbox. They send a message to review from p_spam 0.25, and to junk from 0.9975.
DEFAULT_COSTS = {"inbox": {"ham": 0, "spam": 1}, "review": 0.25, "junk": {"ham": 100, "spam": 0}}


def chances(log_odds: Floats) -> Floats:
    """Return the probabilities of ham and of spam."""
    return sigmoid(log_odds[:, None] * [-1, 1])


@frozen
class SpamFilter(Result, Evaluated):
    """Its methods take mail in any of the forms that `spam_filter` does."""

    target: ClassVar[Target] = TARGET
    columns: ClassVar[tuple[Column, ...]] = COLUMNS

    weights: TokenWeights
    names: TextColumns
    prior: Floats
    evaluation: Evaluation
    findings: tuple[Finding, ...]
    held_out: HeldOut
    summaries: tuple[ColumnSummary, ...]  # Of `columns`.
    followed: tuple[str, int] = ("", 0)  # A server's journal, and the last label learned from it.

    def expected(self, table: Table) -> Floats:
        """Return the probabilities of ham and of spam, for a table from `read_mail`."""
        return chances(self.weights.log_odds(table))

    def belief(self, table: Table) -> Belief:
        return self.expected(table)

    def held_out_belief(self) -> tuple[Ints, Belief]:
        return np.arange(len(self.held_out.labels)), self.held_out.expected

    def tabulate(self, belief: Belief) -> pl.DataFrame:
        """Return `predict`'s usual columns."""
        ham, spam = np.asarray(belief).T
        return pl.DataFrame({"prediction": np.where(spam > ham, "spam", "ham"), "p_ham": ham, "p_spam": spam})

    def predict(self, mail: Messages, *, coverage: float | None = None) -> pl.DataFrame:
        """Return a row for each message: `prediction`, `p_ham` and `p_spam`. `coverage` adds `prediction_set`."""
        table = read_mail(mail, self.names)
        warn(table.findings)
        return belief_columns(self, self.expected(table), Wanted(coverage))

    def predict_one(self, message: Any) -> dict[str, Any]:
        """Return `predict`'s columns as a dict, for a message as bytes or an `email` Message, a text, or a row."""
        return self.predict([{"text": message} if isinstance(message, str) else message]).row(0, named=True)

    def decide(
        self,
        mail: Messages,
        costs: CostsSource | None = None,
        *,
        threshold: float | None = None,
        precision: float | None = None,
        recall: float | None = None,
        top: int | str | None = None,
    ) -> pl.DataFrame:
        """As `Model.decide`. With no way of deciding given, each `action` is inbox, review or junk."""
        goal = Goal(costs, threshold, precision, recall, top) or Goal(DEFAULT_COSTS)
        decisions, findings = decide(self, read_mail(mail, self.names), goal)
        warn(findings)
        return decisions

    def worth(
        self, costs: CostsSource | None = None, data: Messages = None, *, ham: Messages = None, spam: Messages = None
    ) -> Worth | Delivery:
        """Judge what `decide` would do under these costs: on labelled mail, or on what was held out in learning."""
        goal = Goal(DEFAULT_COSTS if costs is None else costs)
        return worth(self, goal, self._labelled(data, ham, spam), self.evaluation.terms)

    def evaluate(self, data: Messages = None, *, ham: Messages = None, spam: Messages = None) -> Evaluation:
        """Judge the filter on mail that it has not learned from."""
        table = read_labelled(data, ham, spam, self.names)
        return evaluate(self, table, self.evaluation.metric, self.evaluation.terms)

    def explain(self, mail: Messages, reasons: int | None = None) -> pl.DataFrame:
        """As `Model.explain`: the parts of each message, and their words, with effects that add up to `p_spam`."""
        table = read_mail(mail, self.names)
        warn(table.findings)
        return self.explanations(table, reasons)

    def explanations(self, table: Table, reasons: int | None) -> pl.DataFrame:
        from learnloop.evaluation.explain import explain

        return explain(self, self.summaries, table, reasons, "spam")

    def batches(self, mail: Messages, reading: ReadOptions) -> Iterator[Table]:
        return mail_batches(mail, self.names, reading)

    shown = staticmethod(shown)

    def filter(self, message: bytes, costs: CostsSource | None = None) -> bytes:
        """Return the message with a header such as `X-Learnloop: junk; p_spam=0.9991`, and otherwise as it came."""
        if not isinstance(message, bytes):
            raise LearnloopError(f"The message is a {type(message).__name__}. Give its bytes, as they arrived.")
        decided = self.decide(message, costs).row(0, named=True)
        return stamped(message, f"{decided['action']}; p_spam={decided['p_spam']:.4f}")

    def correct(self, mail: Messages, label: str) -> "SpamFilter":
        """Return a filter that knows these messages to be "ham", or "spam". This one is unchanged."""
        spam = class_index(label, TARGET, "The correction") == 1
        return replace(self, weights=self.weights.corrected(read_mail(mail, self.names), spam))

    def drift(self, mail: Messages, *, reading: ReadOptions = GUESS) -> "Drift":
        """As `Model.drift`: which parts of the messages have changed since learning, and whether it matters."""
        from learnloop.evaluation.drift import drift

        return drift(self, self.summaries, read_mail(mail, self.names, reading))

    def report(
        self,
        path: str | os.PathLike[str],
        data: Messages = None,
        *,
        ham: Messages = None,
        spam: Messages = None,
        worth: Worth | Delivery | None = None,
    ) -> None:
        """Write one HTML page that needs no network: on what was held out in learning, or on labelled mail."""
        from learnloop.mail.report import filter_report
        from learnloop.report.page import write_page

        write_page(filter_report(self, self._labelled(data, ham, spam), worth), path)

    def _labelled(self, data: Messages, ham: Messages, spam: Messages) -> Table | None:
        return None if data is None and ham is None and spam is None else read_labelled(data, ham, spam, self.names)

    def page(self) -> "Report":
        from learnloop.mail.report import filter_report

        return filter_report(self, None, None)

    def summary(self) -> dict[str, Any]:
        return {"scores": self.scores, "evaluation": self.evaluation, "findings": self.findings}

    def __repr__(self) -> str:
        return f"<SpamFilter: auc {self.evaluation.scores['auc']}>"

    def __str__(self) -> str:
        from learnloop.mail.summary import summarise

        return summarise(self)
