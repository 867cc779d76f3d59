"""Starting a learner."""

from collections.abc import Iterable
from typing import Any

from learnloop.arguments import check_method, check_seed
from learnloop.data.columns import Column
from learnloop.data.target import check_task
from learnloop.errors import LearnloopError
from learnloop.streaming.checkpoint import Checkpoint, checked_bits
from learnloop.streaming.inputs import ignored_names
from learnloop.streaming.labels import Labels
from learnloop.streaming.learner import OnlineLearner
from learnloop.streaming.state import NUMBER_WIDTH, new_state, no_rows

MODELS = ("linear", "nonlinear")


def online(
    target: str,
    *,
    task: str | None = None,
    classes: Iterable[Any] | None = None,
    method: str = "linear",
    ignore: str | Iterable[str] | None = (),
    bits: int = 19,
    seed: int = 0,
) -> OnlineLearner:
    """Return a learner that knows nothing yet, and learns from one row at a time.

    Args:
        target: The column to predict.
        task: "classification" or "regression". By default the first labels settle it.
        classes: The labels to expect, so that each has a probability from the first row. Others may still come.
        method: "linear", or "nonlinear" to add networks that find curves and interactions.
        ignore: Columns to leave out.
        bits: There are `2**bits` weights of 32 bytes, which all columns, levels and classes share.
        seed: Seeds the networks' first weights.

    >>> learner = online("rain", classes=["no", "yes"])
    >>> learner.predict_one({"sky": "grey"})
    {'prediction': 'no', 'p_no': 0.5, 'p_yes': 0.5}
    >>> for sky, rain in [("grey", "yes"), ("blue", "no")] * 10:
    ...     learner.learn_one({"sky": sky, "rain": rain})
    >>> learner.predict_one({"sky": "grey"})["prediction"]
    'yes'
    """
    if not isinstance(target, str | int):
        raise LearnloopError(
            f"The target is a {type(target).__name__}. Name one column, and give the rows to `replay`."
        )
    check_task(task)
    method = check_method(method, MODELS)
    bits = checked_bits(bits)
    labels = Labels(Column(str(target), "category"), "classification" if task or classes is not None else None)
    if classes is not None:
        if task == "regression":
            raise LearnloopError("Regression predicts a number, so it has no classes. Leave out one or the other.")
        if isinstance(classes, str) or not isinstance(classes, Iterable):
            raise LearnloopError(f"The classes are {classes!r}. Give a list of labels, such as ['no', 'yes'].")
        labels = labels.expecting(classes)
    if task == "regression":
        labels = labels.for_numbers()
    width = NUMBER_WIDTH if task == "regression" else len(labels.classes)
    state = new_state(method == "nonlinear", bits, check_seed(seed), width)
    ignored = ignored_names(ignore)
    return Checkpoint(method, ignored, labels, (), (), 0, state._asdict(), no_rows(state)._asdict()).resume()
