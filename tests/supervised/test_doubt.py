import numpy as np
import polars as pl
import pytest
from scipy.stats import bernoulli, norm
from support import BOOSTING, LINEAR, customers, fixed, quick_learn

from learnloop.uncertainty.familiarity import COMBINATION

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")


def line(rows, seed=0, classes=False):
    rng = np.random.default_rng(seed)
    x, other = rng.normal(size=(2, rows))
    y = 2 * x + rng.normal(size=rows)
    return pl.DataFrame({"x": x, "twin": x + 0.1 * other, "other": rng.random(rows), "y": y > 0 if classes else y})


@pytest.mark.parametrize("refit", [False, True], ids=["mean of folds", "one fit"])
@pytest.mark.parametrize("classes", [False, True], ids=["number", "classes"])
def test_more_rows_remove_ignorance_and_leave_noise(classes, refit):
    recipe, fresh = fixed(LINEAR, BOOSTING, folds=4, refit=refit), line(500, seed=1)
    few, many = (quick_learn(line(rows, classes=classes), "y", models=recipe) for rows in (150, 5000))
    small, large = (model.predict(fresh, uncertainty=True) for model in (few, many))
    assert 0 < large["ignorance"].median() < 0.5 * small["ignorance"].median()
    true_noise = bernoulli(norm.cdf(2 * fresh["x"])).entropy().mean() / np.log(2) if classes else 1
    assert large["noise"].mean() == pytest.approx(true_noise, rel=0.1)
    far = many.predict({"x": [30.0], "twin": [30.0], "other": [0.5]}, uncertainty=True)
    assert far["ignorance"].item() > large["ignorance"].quantile(0.99)


def test_ignorance_is_about_how_far_models_from_other_samples_differ():
    fresh = line(200, seed=99)
    fits = (quick_learn(line(300, seed), "y", models=fixed(LINEAR, folds=5), split="random") for seed in range(8))
    predicted = [fit.predict(fresh, uncertainty=True).select("prediction", "ignorance").to_numpy() for fit in fits]
    predictions, ignorance = np.transpose(predicted, (2, 0, 1))
    assert np.median(ignorance) == pytest.approx(np.median(predictions.std(axis=0, ddof=1)), rel=0.4)


def test_few_ordinary_rows_are_unfamiliar_even_at_later_dates(model):
    fresh = customers(2000, seed=1).with_columns(pl.col("joined").dt.offset_by("9y"))
    assert model.predict(fresh, uncertainty=True)["unfamiliar"].mean() < 0.025


@pytest.mark.parametrize(("column", "cell"), [("fee", 5000.0), ("tenure", -40), ("tenure", None), ("plan", "gold")])
def test_an_unfamiliar_cell_is_named(models, column, cell):
    rows = customers(20, seed=1).with_columns(pl.lit(cell).alias(column))
    predicted = models["churn"].predict(rows, uncertainty=True)
    assert predicted.select("unfamiliar", "unfamiliar_in").unique().rows() == [(True, column)]


def test_ordinary_values_that_never_went_together_are_unfamiliar():
    model = quick_learn(line(800), "y", models=fixed(LINEAR))
    predicted = model.predict({"x": [1.0, 1.0], "twin": [1.0, -1.0], "other": [0.5, 0.5]}, uncertainty=True)
    assert predicted["unfamiliar_in"].to_list() == [None, COMBINATION]
