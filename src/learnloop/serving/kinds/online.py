"""Serving an online learner, which learns from feedback as it comes."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from learnloop.data.options import ReadOptions
from learnloop.data.reading import as_table
from learnloop.data.summaries import summarise_inputs
from learnloop.decisions.goal import Goal
from learnloop.decisions.standing import standing_rule
from learnloop.evaluation.evaluate import Evaluation
from learnloop.journal.journal import Entry, Journal
from learnloop.serving.following import Follower
from learnloop.serving.judging import answered, judge_answers
from learnloop.serving.kinds.batch import decided, interface_of
from learnloop.serving.rows import check_cells, check_given, checked_label, free_label, read_recorded
from learnloop.serving.served import Answers, Interface, Row
from learnloop.streaming.learner import OnlineLearner
from learnloop.supervised.drift import Drift, drift


class ServedLearner:
    promised = None  # Its own record is of rows that it predicted just before learning them, which flatters it.

    def __init__(self, learner: OnlineLearner, goal: Goal, reference: Path | None, reading: ReadOptions) -> None:
        self.follower = Follower(learner, lambda entry: learner.learn_one(entry.inputs, entry.label))
        self._learner, self._lock = learner, self.follower.lock
        table = as_table(reference, like=(), options=reading) if reference else None
        self._rule = standing_rule(learner, goal, table) if goal else None

    @property
    def interface(self) -> Interface:
        with self._lock:
            return replace(interface_of(self._learner, self._rule), required=False)

    def answer(self, rows: Sequence[Row]) -> Answers:
        with self._lock:
            check_given(rows, self._learner.columns)
            if self._rule:
                check_cells(rows, self._rule.reads)
                blank = {self._learner.target.name: None}  # A table with no column would have no rows.
                return decided(self._learner, self._rule, as_table([row or blank for row in rows], like=()))
            return Answers([self._learner.predict_one(row) for row in rows])

    def label(self, given: Any, new_classes: bool) -> Any:
        with self._lock:
            target, task = self._learner.target, self._learner.task
        if task == "regression" or len(target.classes) > 1:
            return checked_label(given, target, new_classes and not self._rule)  # Costs name every class.
        return free_label(given)

    def score(self, labelled: Sequence[Entry]) -> Evaluation | None:
        learner = self._copy()
        if learner.task != "regression" and len(learner.target.classes) < 2:
            return None
        held_out = answered(learner, [own.answer for own in labelled], [own.label for own in labelled])
        return judge_answers(learner, held_out, None) if held_out else None

    def drift(self, recent: Sequence[Row], journal: Journal) -> Drift | None:
        """It has no fixed training rows, so the recent ones are compared with as many from just before them."""
        earlier = [entry.inputs for entry in journal.latest(2 * len(recent))[: -len(recent)]]
        learner = self._copy()
        if len(earlier) < len(recent) or not (columns := learner.columns):
            return None
        summaries = summarise_inputs(read_recorded(earlier, columns), columns)
        return drift(learner, summaries, read_recorded(recent, columns))

    def _copy(self) -> OnlineLearner:
        """Slow work is done on a copy, since predictions wait for the lock."""
        with self._lock:
            return deepcopy(self._learner)
