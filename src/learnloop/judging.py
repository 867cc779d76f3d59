"""From labelled files to a verdict, for every kind of result that can be judged on new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.decisions.goal import Goal
from learnloop.errors import LearnloopError
from learnloop.estimate import score_table
from learnloop.supervised.multi_model import MultiModel
from learnloop.supervised.narrowing import narrowed
from learnloop.supervised.result import SupervisedResult

if TYPE_CHECKING:
    from learnloop.report.sections import Report


@dataclass(frozen=True)
class Judgement:
    """What to print, what `--json` prints, and how to make the report if there is one."""

    text: str
    summary: dict[str, Any]
    page: "Callable[[], Report] | None" = None


@runtime_checkable
class MailReader(Protocol):
    def labelled(self, data: Data, *, ham: Data, spam: Data, reading: ReadOptions) -> Table: ...


def judge_files(
    result: object, data: Data, goal: Goal, target: str | None = None, reading: ReadOptions = GUESS
) -> Judgement:
    """`target` picks one of a model's several, or for a result that has none, names the column of true answers."""
    if isinstance(result, SupervisedResult | MultiModel):
        return _judge_model(narrowed(result, target, needs_one=bool(goal)), data, goal, reading)
    return _judge_outliers(result, data, target, goal, reading)


def with_mail(result: object, data: Data, ham: Data, spam: Data, reading: ReadOptions = GUESS) -> Data:
    """Return `data` with any mail that is labelled by where it lies."""
    if not ham and not spam:
        return data
    if not isinstance(result, MailReader):
        raise LearnloopError("--ham and --spam are for a spam filter. Give this model a table with its target column.")
    return result.labelled(data, ham=ham, spam=spam, reading=reading)


def _judge_model(model: SupervisedResult | MultiModel, data: Data, goal: Goal, reading: ReadOptions) -> Judgement:
    """Judge on labelled rows, or with none, on those that were held out. Only one target's model takes a goal."""
    if isinstance(model, MultiModel):
        anew = None if data is None else model.evaluate(data, reading=reading)
        joint = anew or model.evaluation
        return Judgement(str(joint), vars(joint), partial(model.page, anew))
    found = model.assess(data, goal, reading)
    return Judgement(str(found), found.summary(), partial(model.assessed_page, found))


def _judge_outliers(result: object, data: Data, target: str | None, goal: Goal, reading: ReadOptions) -> Judgement:
    from learnloop.unsupervised.anomalies.result import Outliers

    if not isinstance(result, Outliers):
        raise LearnloopError(
            "This kind of model was judged as it was made, and `learnloop show` prints its scores. "
            "To judge it on newer rows too, make it again from the old and the new together."
        )
    if data is None or target is None or goal != Goal(positive=goal.positive):
        raise LearnloopError(
            "To judge outliers, give DATA and its column of labels as --target COL, with no costs or threshold."
        )
    scores = result.evaluate(data, target, goal.positive, reading=reading)
    return Judgement("\n".join(score_table(scores)), {"scores": scores})
