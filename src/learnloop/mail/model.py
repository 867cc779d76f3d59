"""What `spam_filter` returns. Using it needs no training library."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.summaries import ColumnSummary
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.assessment import Assessment
from learnloop.decisions.costs_file import CostsSource, class_index
from learnloop.decisions.goal import Goal
from learnloop.errors import LearnloopError
from learnloop.evaluation.evaluate import Evaluation
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.long_table import LongTable
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.logits import sigmoid
from learnloop.mail.reading import COLUMNS, TARGET, Messages, TextColumns, mail_batches, read_labelled, read_mail, shown
from learnloop.mail.stamping import stamped
from learnloop.mail.weights import TokenWeights
from learnloop.result import Evaluated
from learnloop.supervised.result import SupervisedResult
from learnloop.uncertainty.belief import Belief

if TYPE_CHECKING:
    from learnloop.report.sections import Report
    from learnloop.supervised.drift import Drift

# In units of one spam in the inbox. They send a message to review from p_spam 0.25, and to junk from 0.9975.
DEFAULT_COSTS = {"inbox": {"ham": 0, "spam": 1}, "review": 0.25, "junk": {"ham": 100, "spam": 0}}


def chances(log_odds: Floats) -> Floats:
    """Return the probabilities of ham and of spam."""
    return sigmoid(log_odds[:, None] * [-1, 1])


@frozen
class SpamFilter(SupervisedResult, Evaluated):
    """Its methods take mail in any of the forms that `spam_filter` does."""

    target: ClassVar[Target] = TARGET
    columns: ClassVar[tuple[Column, ...]] = COLUMNS
    usual_goal: ClassVar[Goal] = Goal(DEFAULT_COSTS)
    rereads: ClassVar[bool] = False  # A mailbox may grow meanwhile.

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

    def tabulate(self, belief: Belief) -> pl.DataFrame:
        ham, spam = np.asarray(belief).T
        return pl.DataFrame({"prediction": np.where(spam > ham, "spam", "ham"), "p_ham": ham, "p_spam": spam})

    def predict_one(self, row: Any) -> dict[str, Any]:
        """Return `predict`'s columns as a dict, for a message as bytes or an `email` Message, a text, or a row."""
        return self.predict([{"text": row} if isinstance(row, str) else row]).row(0, named=True)

    def evaluate(
        self, data: Messages = None, *, ham: Messages = None, spam: Messages = None, reading: ReadOptions = GUESS
    ) -> Evaluation:
        """Judge the filter on mail that it has not learned from."""
        return super().evaluate(self.labelled(data, ham=ham, spam=spam, reading=reading))

    def labelled(
        self, data: Messages = None, *, ham: Messages = None, spam: Messages = None, reading: ReadOptions = GUESS
    ) -> Table:
        """Return good mail and spam as one labelled table, which `worth` and `report` take as their data."""
        return read_labelled(data, ham, spam, self.names, reading)

    def batches(self, data: Messages, reading: ReadOptions) -> Iterator[Table]:
        return mail_batches(data, self.names, reading)

    def shown(self, table: Table) -> Table:
        return shown(table)

    def filter(self, message: bytes, costs: CostsSource | None = None) -> bytes:
        """Return the message with a header such as `X-Learnloop: junk; p_spam=0.9991`, and otherwise as it came."""
        if not isinstance(message, bytes):
            raise LearnloopError(f"The message is a {type(message).__name__}. Give its bytes, as they arrived.")
        decided = self.decide(message, costs).row(0, named=True)
        return stamped(message, f"{decided['action']}; p_spam={decided['p_spam']:.4f}")

    def correct(self, data: Messages, label: str, *, reading: ReadOptions = GUESS) -> "SpamFilter":
        """Return a filter that knows these messages to be "ham", or "spam". This one is unchanged."""
        spam = class_index(label, TARGET, "The correction") == 1
        return replace(self, weights=self.weights.corrected(self._read(data, reading), spam))

    def drift(self, data: Messages, *, reading: ReadOptions = GUESS) -> "Drift":
        """As `Model.drift`: which parts of the messages have changed since learning, and whether it matters."""
        from learnloop.supervised.drift import drift

        return drift(self, self.summaries, self._read(data, reading))

    def assessed_page(self, assessment: Assessment) -> "Report":
        from learnloop.mail.summary import origin
        from learnloop.supervised.reports.assessment import assessment_report

        return assessment_report(assessment, self.target, "Spam filter", origin(self), self.findings)

    def _read(self, data: Messages, reading: ReadOptions = GUESS) -> Table:
        return read_mail(data, self.names, reading)

    def _labelled(self, data: Messages, reading: ReadOptions) -> LongTable:
        return LongTable(self.labelled(data, reading=reading))

    def summary(self) -> dict[str, Any]:
        return {"scores": self.scores, "evaluation": self.evaluation, "findings": self.findings}

    def __repr__(self) -> str:
        return f"<SpamFilter: auc {self.evaluation.scores['auc']}>"

    def __str__(self) -> str:
        from learnloop.mail.summary import summarise

        return summarise(self)
