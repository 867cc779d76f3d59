"""Serving a model of several targets. A label is an object with some or all of them, or a list of labels."""

from collections.abc import Sequence
from typing import Any

from learnloop.data.names import find_name
from learnloop.errors import DataError
from learnloop.evaluation.joint import JointEvaluation, judge_together
from learnloop.journal.journal import Entry, Journal
from learnloop.serving.judging import answered, judge_answers
from learnloop.serving.rows import checked_label, read_recorded, read_rows
from learnloop.serving.served import Answers, Interface, Row
from learnloop.supervised.drift import Drift
from learnloop.supervised.multi_model import MultiModel
from learnloop.wording import suggestion


class ServedTargets:
    def __init__(self, model: MultiModel) -> None:
        self._model, self.promised = model, model.evaluation
        summaries = {summary.column.name: summary for own in model.models for summary in own.summaries}
        target = ", ".join(column.name for column in model.label_columns)
        self.interface = Interface(target, model.columns, summaries=tuple(summaries.values()))

    def answer(self, rows: Sequence[Row]) -> Answers:
        table = read_rows(rows, self._model.columns)
        return Answers(self._model.predictions(table).to_dicts(), table.findings)

    def label(self, given: Any, new_classes: bool) -> Any:
        model = self._model
        if lists := model.lists:
            if not isinstance(given, list) or not all(isinstance(label, str | int | float) for label in given):
                raise DataError(f"{given!r:.60} is not a list of labels. Give one such as {list(model.targets[:2])}.")
            key = lists.column.canonical
            known = {key(label): label for label in lists.labels + lists.left_out}
            if not new_classes and (unknown := [label for label in given if key(label) not in known]):
                hint = suggestion(str(unknown[0]), map(str, lists.labels))
                raise DataError(f'{unknown[0]!r:.60} is not a label. {hint} If it is new, add "new_classes": true.')
            return sorted({known.get(key(label), label) for label in given}, key=str)
        if not isinstance(given, dict) or all(label is None for label in given.values()):
            raise DataError(f"{given!r:.60} names no target. Give an object with any of {self.interface.target}.")
        named = {find_name(name, model.targets, "target"): label for name, label in given.items() if label is not None}
        return {name: checked_label(named[name], model[name].target, new_classes) for name in model if name in named}

    def score(self, labelled: Sequence[Entry]) -> JointEvaluation | None:
        held_outs, evaluations = [], {}
        for name, model in zip(self._model.targets, self._model.models, strict=True):
            if self._model.lists:
                chances = [entry.answer.get(f"p_{name}") for entry in labelled]
                answers = [{} if p is None else {"p_False": 1 - p, "p_True": p} for p in chances]
                held_out = answered(model, answers, [name in entry.label for entry in labelled])
            else:
                labels = [entry.label.get(name) for entry in labelled]
                held_out = answered(model, [entry.answer for entry in labelled], labels, f"{name}_")
            if held_out:
                held_outs.append(held_out)
                evaluations[model.target.name] = judge_answers(model, held_out, model.evaluation)
        return judge_together(held_outs, evaluations) if held_outs else None

    def drift(self, recent: Sequence[Row], journal: Journal) -> Drift:
        return self._model.drift(read_recorded(recent, self._model.columns))
