"""Each kind of saved result as a `Served`. A kind's module is imported only when it is served."""

from pathlib import Path
from typing import Any

from learnloop.data.options import GUESS, ReadOptions
from learnloop.decisions.goal import Goal
from learnloop.errors import LearnloopError
from learnloop.result import RowResult
from learnloop.serving.served import Served
from learnloop.wording import listing


def served(model: Any, goal: Goal, reference: Path | None = None, reading: ReadOptions = GUESS) -> Served:
    if reference and not goal:
        raise LearnloopError("The reference rows are for pricing limits. Add --costs, or leave out --reference.")
    if pictures := [column.name for column in getattr(model, "columns", ()) if getattr(column, "pictures", False)]:
        raise LearnloopError(
            f"The model opens the picture files that {listing(pictures)} names, so callers could make it open any "
            "file on this machine. It is not served: use `learnloop predict`."
        )
    answers_rows = isinstance(model, RowResult)
    match kind := type(model).__name__:
        case "Model":
            from learnloop.serving.kinds.batch import ServedModel

            return ServedModel(model, goal, reference, reading)
        case "OnlineLearner":
            from learnloop.serving.kinds.online import ServedLearner

            return ServedLearner(model, goal, reference, reading)
        case "SpamFilter":
            from learnloop.serving.kinds.mail import ServedFilter

            return ServedFilter(model, goal, reference, reading)
        case _ if not answers_rows:
            use = getattr(model, "use", "Name a file made by `learnloop learn`.")
            raise LearnloopError(f"A saved {kind} makes no predictions for single rows, so it is not served. {use}")
        case _ if goal:
            raise LearnloopError(f"Costs and thresholds are for a model of one target, not a {kind}. Leave them out.")
        case "MultiModel":
            from learnloop.serving.kinds.several import ServedTargets

            return ServedTargets(model)
        case "Bandit":
            from learnloop.serving.kinds.bandit import ServedBandit

            return ServedBandit(model)
        case _:
            from learnloop.serving.kinds.result import ServedResult

            return ServedResult(model)
