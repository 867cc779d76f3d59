"""`learn` as scikit-learn estimators, for existing pipelines, searches and cross-validation."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from learnloop.arrays import Array, Floats
from learnloop.data.reading import as_table
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.findings import warn
from learnloop.supervised.learn import learn
from learnloop.supervised.model import Model
from learnloop.supervised.multi_model import MultiModel

__all__ = ["Classifier", "Regressor"]

# For `check_estimator`'s `expected_failed_checks`.
EXCUSED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Penalties, stopping points and blend weights are chosen by cross-validation, and a table with rows repeated "
        "is dealt into other folds than the same table with weights."
    ),
}


class InvalidInputError(LearnloopError, ValueError):
    """A mistake that the user can mend, as the ValueError that scikit-learn's tools expect."""


class _Adapter(BaseEstimator):  # type: ignore[misc]
    model_: Model | MultiModel

    def __init__(
        self,
        *,
        seconds: float = 30,
        models: Any = None,
        steps: Any = (),
        metric: str | None = None,
        split: Any = "auto",
        folds: int | None = None,
        ignore: Any = (),
        keep: Any = (),
        random_state: Any = 0,
    ) -> None:
        self.seconds = seconds
        self.models = models
        self.steps = steps
        self.metric = metric
        self.split = split
        self.folds = folds
        self.ignore = ignore
        self.keep = keep
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.multi_output = True
        return tags

    def _inputs(self, X: Any, *, reset: bool) -> pl.DataFrame:
        """A frame keeps its names and types. An array must hold numbers, and its columns are x0, x1 and so on."""
        is_frame = hasattr(X, "columns")
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite="allow-nan")
        cells = as_table(X, like=()).cells
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)])
        return pl.DataFrame(dict(zip(names, cells.get_columns(), strict=True)))

    def _targets(self, y: Any, dtype: Any) -> Array:
        if y is None:
            raise InvalidInputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = check_array(y, dtype=dtype, ensure_2d=False, input_name="y", estimator=self)
        return column_or_1d(y, warn=True) if y.ndim == 2 and y.shape[1] == 1 else y

    def _learn(self, X: Any, y: Array, task: str, weights: Any) -> None:
        inputs, options = self._inputs(X, reset=True), self.get_params(deep=False)
        check_consistent_length(inputs, y)
        if len(inputs) == 1:
            raise InvalidInputError("Cannot learn from 1 sample. Give more rows.")
        if weights is not None and not (weights := np.asarray(weights)).any():
            raise InvalidInputError("Every sample weight is zero. Give some rows a positive weight.")
        name = "y"
        while any(own.strip().casefold().startswith(name) for own in inputs.columns):
            name += "_"
        targets = {name: y} if y.ndim == 1 else {f"{name}{index}": column for index, column in enumerate(y.T)}
        state = options.pop("random_state")
        seed = state if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31)
        try:
            self.model_ = learn(
                inputs.hstack([pl.Series(own, values) for own, values in targets.items()]),
                name if y.ndim == 1 else list(targets),
                task=task,
                weights=weights,
                seed=int(seed),
                **options,
            )
        except LearnloopError as error:
            what = "classes" if task == "classification" else "numbers"
            raise InvalidInputError(f"Cannot learn the {what} in y. {error}") from None

    def _read(self, X: Any) -> tuple[tuple[Model, ...], Table]:
        check_is_fitted(self, "model_")
        table = as_table(self._inputs(X, reset=False), like=self.model_.columns)
        warn(table.findings)
        return self.model_.models if isinstance(self.model_, MultiModel) else (self.model_,), table


class Classifier(ClassifierMixin, _Adapter):  # type: ignore[misc]
    """Learns classes. The parameters are `learn`'s, with `random_state` for its `seed`.

    `y` has one column of labels or several. After `fit`, `model_` is what `learn` returned, with its evaluation and
    findings, and can be saved without pickle.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = self._targets(y, dtype=None)
        check_classification_targets(y)
        # Labels go in as their indices, so that "a" and "A" stay two classes, as scikit-learn has them.
        classes, codes = zip(*(np.unique(each, return_inverse=True) for each in np.atleast_2d(y.T)), strict=True)
        self._learn(X, np.column_stack(codes).reshape(y.shape), "classification", sample_weight)
        self.classes_ = classes[0] if y.ndim == 1 else list(classes)
        return self

    def predict(self, X: Any) -> Array:
        models, table = self._read(X)
        answers = [model.tabulate(model.belief(table))["prediction"].to_numpy() for model in models]
        if not isinstance(self.classes_, list):
            return self.classes_[answers[0]]
        return np.column_stack([classes[own] for classes, own in zip(self.classes_, answers, strict=True)])

    def predict_proba(self, X: Any) -> Floats | list[Floats]:
        """Return a column for each of `classes_`. For several targets, return a list of such arrays."""
        models, table = self._read(X)
        each = [model.expected(table) for model in models]
        return each if isinstance(self.classes_, list) else each[0]


class Regressor(RegressorMixin, _Adapter):  # type: ignore[misc]
    """Learns one number or several. The parameters and `model_` are as for `Classifier`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._learn(X, self._targets(y, dtype=np.float64), "regression", sample_weight)
        return self

    def predict(self, X: Any) -> Floats:
        models, table = self._read(X)
        predicted = np.hstack([model.expected(table) for model in models])
        return predicted if isinstance(self.model_, MultiModel) else predicted[:, 0]
