"""Predicting and taking feedback, apart from HTTP. Nothing is returned until the journal has it."""

import os
import time
from http import HTTPStatus
from typing import Any

from learnloop.errors import LearnloopError
from learnloop.journal.journal import Entry
from learnloop.journal.refusal import Refusal
from learnloop.serving.deployment import Deployment
from learnloop.serving.messages import LONGEST_ID, FeedbackRequest, PredictRequest
from learnloop.serving.rows import bad_cell, respelled
from learnloop.serving.served import Explaining, Row
from learnloop.serving.settings import Settings

MOST_EXPLAINED_ROWS = 200
_USUAL_REASONS = 3


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.deployment = settings, Deployment(settings)
        self.journal = self.deployment.journal

    def predict(self, asked: PredictRequest) -> dict[str, Any]:
        release = self.deployment.current
        self._check_count(len(asked.rows), "rows")
        if release.follower:
            release.follower.keep_up(self.journal)  # Another worker may have taken feedback.
        interface = release.served.interface
        names = [*(column.name for column in interface.columns), *interface.further]
        rows, ids = [respelled(row, names) for row in asked.rows], _ids(asked, "id" in names)
        if release.follower and "id" not in names:  # A learner takes up every column that it meets.
            rows = [{name: cell for name, cell in row.items() if name != "id"} for row in rows]
        reasons = _explained(release.served, rows, _USUAL_REASONS if asked.reasons is True else asked.reasons)
        answers, findings = release.served.answer(rows) if rows else ([], ())
        if asked.record:
            now = time.time()
            ids = [_new_id() if given is None else given for given in ids]
            served = zip(ids, rows, answers, strict=True)
            entries = [Entry(str(id), now, release.version, row, answer) for id, row, answer in served]
            answers = [entry.answer for entry in self.journal.record(entries)]  # A retry gets its first answer.
        return {
            "predictions": [{"id": id, **own, **more} for id, own, more in zip(ids, answers, reasons, strict=True)],
            "model_version": release.version,
            "warnings": [finding.message for finding in findings],
        }

    def feedback(self, given: FeedbackRequest) -> dict[str, int]:
        release = self.deployment.current
        self._check_count(len(given.labels), "labels")
        labels: dict[str, Any] = {}
        checked: dict[str, Any] = {}
        for place, item in enumerate(given.labels):
            if (spelling := repr(item.label)) not in checked:
                try:
                    checked[spelling] = release.served.label(item.label, given.new_classes)
                except LearnloopError as error:
                    raise Refusal(f"In label {place + 1:,}, {error}", ("labels", place, "label")) from error
            labels[str(item.id)] = checked[spelling]  # Of two for one id, the later is the correction.
        counts = self.journal.label(labels)
        if release.follower:
            release.follower.follow(self.journal)
        return counts | {"repeated": counts["repeated"] + len(given.labels) - len(labels)}

    def _check_count(self, count: int, what: str) -> None:
        if count > (most := self.settings.most_rows):
            raise Refusal(
                f"The request has {count:,} {what}, and the limit is {most:,}. Send them in parts.",
                (what,),
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            )


def _ids(asked: PredictRequest, id_is_an_input: bool) -> list[str | int | None]:
    if asked.ids is not None:
        if len(asked.ids) != len(asked.rows):
            counts = f"{len(asked.ids):,} ids for {len(asked.rows):,} rows"
            raise Refusal(f"The request has {counts}. Give one for each row, or null to get a new one.", ("ids",))
        return asked.ids
    ids = [None if id_is_an_input else row.get("id") for row in asked.rows]
    for place, given in enumerate(ids):
        if given is not None and (type(given) not in (str, int) or not 0 < len(str(given)) <= LONGEST_ID):
            fault = f"is {given!r:.60}. Give a whole number, or text of up to {LONGEST_ID} characters"
            raise bad_cell(place, "id", fault)
    return ids


def _new_id() -> str:
    return f"{time.time_ns() // 1000:014x}{os.urandom(6).hex()}"  # In time order, which keeps the index's writes close.


def _explained(served: object, rows: list[Row], reasons: int) -> list[Row]:
    if not reasons or not rows:
        return [{}] * len(rows)
    if not isinstance(served, Explaining):
        raise Refusal("Reasons are for a batch model of one target, or a spam filter. Leave them out.", ("reasons",))
    if len(rows) > MOST_EXPLAINED_ROWS:
        raise Refusal(
            f"Reasons are given for up to {MOST_EXPLAINED_ROWS} rows at a time. Send the {len(rows):,} in parts.",
            ("rows",),
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        )
    return served.explain(rows, reasons)
