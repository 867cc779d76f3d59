import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from support import LINEAR, customers, fixed, quick_learn, shared

import learnloop as ll


def uneven(rows, seed):
    """The noise depends on a number and a category, neither of which moves the mean."""
    rng = np.random.default_rng(seed)
    x, shake, site = rng.normal(size=rows), rng.random(rows), rng.choice(["calm", "rough"], rows)
    sigma = (0.3 + shake) * np.where(site == "rough", 2.5, 1)
    return pl.DataFrame({"x": x, "shake": shake, "site": site, "y": 3 * x + sigma * rng.normal(size=rows)}), sigma


FRESH, SIGMA = uneven(10_000, seed=1)


@pytest.fixture(scope="module")
def model():
    return quick_learn(uneven(6000, seed=0)[0], "y", models=fixed(LINEAR))


def covered(predicted, truth=FRESH["y"]):
    return truth.is_between(predicted["lower"], predicted["upper"]).to_numpy()


@pytest.mark.parametrize("coverage", [0.2, 0.5, 0.8, 0.9, 0.99])
def test_intervals_cover_at_any_level(model, coverage):
    share = covered(model.predict(FRESH, coverage=coverage)).mean()
    assert share == pytest.approx(coverage, abs=0.05 * (coverage * (1 - coverage)) ** 0.5)


def test_intervals_follow_the_rows_noise_and_no_kind_of_row_is_abandoned(model):
    predicted = model.predict(FRESH)
    width = (predicted["upper"] - predicted["lower"]).to_numpy()
    assert np.corrcoef(width, SIGMA)[0, 1] > 0.95
    assert width.mean() < 0.9 * 2 * np.quantile(np.abs(FRESH["y"] - predicted["prediction"]), 0.9)
    by_noise = covered(predicted)[SIGMA.argsort()].reshape(4, -1).mean(axis=1)
    assert 0.82 < by_noise.min() < by_noise.max() < 0.97


def test_wider_intervals_hold_narrower_ones(model):
    lower, upper = np.swapaxes([model.distribution(FRESH).interval(level) for level in (0.3, 0.8, 0.9, 0.95)], 0, 1)
    assert (np.diff(lower, axis=0) <= 0).all()
    assert (np.diff(upper, axis=0) >= 0).all()


def test_quantiles_and_densities_are_near_the_true_ones(model):
    predicted, mean = model.predict(FRESH, quantiles=[0.1, 0.75], density=[0]), 3 * FRESH["x"].to_numpy()
    for level in (0.1, 0.75):
        assert (FRESH["y"] < predicted[f"q_{level}"]).mean() == pytest.approx(level, abs=0.02)
        assert np.median(np.abs(predicted[f"q_{level}"] - norm.ppf(level, mean, SIGMA)) / SIGMA) < 0.15
    assert np.abs(predicted["density_0"] - norm.pdf(0, mean, SIGMA)).mean() < 0.02


@pytest.mark.parametrize("sign", [1, -1], ids=["never negative", "unbounded"])
def test_samples_densities_and_quantiles_describe_one_distribution(sign):
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    model = quick_learn({"x": x, "y": sign * (0.2 + x) * rng.gamma(2, size=1500)}, "y", models=fixed(LINEAR))
    belief, grid = model.distribution({"x": [0.0, 0.5, 1.0]}), np.linspace(-30, 30, 12_000)
    below = belief.density(grid).cumsum(axis=1) * (grid[1] - grid[0])
    np.testing.assert_allclose(below[:, -1], 1, atol=0.01)
    quantiles, samples = belief.quantiles([0.7]), belief.sample(5000)
    np.testing.assert_allclose(below[np.arange(3), grid.searchsorted(quantiles[:, 0])], 0.7, atol=0.02)
    np.testing.assert_allclose((samples < quantiles).mean(axis=1), 0.7, atol=0.02)
    assert sign < 0 or min(samples.min(), belief.interval(0.99)[0].min()) >= 0


def test_weights_reach_the_intervals():
    rng = np.random.default_rng(0)
    counts = rng.random(3000) < 0.5
    table = {"x": rng.random(3000), "y": rng.normal(0, np.where(counts, 1, 10))}
    model = quick_learn(table, "y", weights=np.where(counts, 1, 1e-3), models=fixed(LINEAR))
    assert np.concatenate(model.distribution({"x": [0.5]}).interval()) == pytest.approx([-1.64, 1.64], abs=0.3)


def test_a_rows_own_error_does_not_shrink_its_interval():
    def noise(rows, seed):
        rng = np.random.default_rng(seed)
        codes = {f"code{index}": rng.integers(0, 60, rows).astype(str) for index in range(3)}
        return pl.DataFrame(rng.normal(size=(rows, 30))).with_columns(
            y=rng.normal(size=rows), **{name: "c" + pl.Series(cells) for name, cells in codes.items()}
        )

    fresh = noise(2000, seed=99)
    fits = (quick_learn(noise(200, seed), "y", models=fixed(LINEAR), split="random") for seed in range(6))
    assert np.mean([covered(fit.predict(fresh), fresh["y"]) for fit in fits]) == pytest.approx(0.9, abs=0.025)


def test_a_level_beyond_the_held_out_rows_is_flagged(models):
    with pytest.warns(ll.LearnloopWarning, match="600 held-out errors.*99.67%"):
        models["spend"].predict(customers(50), coverage=0.9999)


@pytest.mark.parametrize(
    "options",
    [
        {"coverage": 90},
        {"coverage": "0.9"},
        {"quantiles": [0]},
        {"density": ["a"]},
        {"samples": 1.5},
        {"samples": 1, "seed": -1},
    ],
)
def test_a_bad_option_is_refused(model, options):
    with pytest.raises(ll.LearnloopError, match="Give a"):
        model.predict(FRESH.head(), **options)


def test_the_geysers_intervals_and_its_two_peaks():
    geyser = pl.read_csv(shared("classics/faithful.csv"))
    model = quick_learn(geyser.select("waiting", long=pl.col("eruptions") > 3), "waiting")
    np.testing.assert_allclose(model.predict({"long": [False, True]})["lower", "upper"], [[46, 64], [70, 90]], atol=3)

    model = quick_learn(geyser.select("waiting", coin=np.random.default_rng(0).random(272)), "waiting")
    grid = np.arange(40, 100)
    [density] = model.distribution({"coin": [0.5]}).density(grid)
    peaks = grid[1:-1][(density[1:-1] > density[:-2]) & (density[1:-1] > density[2:])]
    np.testing.assert_allclose(peaks, [54, 80], atol=3)
