"""Serving any other result that answers for rows, such as clusters or outlier scores."""

from collections.abc import Sequence
from typing import Any

from learnloop.result import RowResult
from learnloop.serving.rows import free_label, read_rows
from learnloop.serving.served import Answers, Interface, Row


class ServedResult:
    """It learned from no labels, so those that callers send are only kept, for a later model to learn from."""

    def __init__(self, result: RowResult) -> None:
        self._result = result
        self.interface = Interface("label", result.columns, summaries=getattr(result, "summaries", ()))

    def answer(self, rows: Sequence[Row]) -> Answers:
        table = read_rows(rows, self._result.columns)
        return Answers(self._result.predictions(table).to_dicts(), table.findings)

    def label(self, given: Any, new_classes: bool) -> Any:
        return free_label(given)
