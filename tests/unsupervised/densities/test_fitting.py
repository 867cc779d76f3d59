import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy import stats

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.report.page import render
from learnloop.unsupervised.densities.kernel import Bandwidths, kernel_density, leave_one_out
from learnloop.unsupervised.densities.mixed import completed
from learnloop.unsupervised.densities.sample import sample_of

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning", "error::RuntimeWarning")

NORMAL = np.random.default_rng(0).normal(0, 10, 300)
PEAKS = NORMAL / 2 + np.resize([0, 30], 300)


def test_a_given_bandwidth_gives_the_textbook_estimate():
    values, grid = np.exp(NORMAL / 10).round(1), np.linspace(-1, 6, 15)
    expected = stats.gaussian_kde(values, 0.4 / values.std(ddof=1))(grid)
    np.testing.assert_allclose(ll.density({"x": values}, bandwidth=0.4).predict({"x": grid})["density"], expected)


@pytest.mark.parametrize(
    "values",
    [PEAKS.round(), PEAKS.repeat(4), np.append(PEAKS, 400), PEAKS.round(1).astype(np.float32)],
    ids=["rounded", "copied", "one far row", "float32"],
)
def test_rounding_copies_and_a_far_row_leave_the_bandwidth_alone(values):
    fitted, clean = (ll.density({"x": own}, method="kernel") for own in (values, PEAKS))
    assert 0.5 < fitted.bandwidth["x"] / clean.bandwidth["x"] < 2
    assert fitted.peaks("x") == pytest.approx([0, 30], abs=3)


@pytest.mark.parametrize("method", ["kernel", "mixture"])
def test_a_column_that_repeats_its_values_gets_no_spike_on_each(method):
    rng = np.random.default_rng(0)
    rates = rng.normal(50, 10, 40).round(2)
    fitted = ll.density({"rate": rates.repeat(15), "size": rng.normal(size=600)}, method=method)
    on, between = (
        fitted.predict({"rate": values, "size": np.zeros(40)})["log_density"].mean() for values in (rates, rates + 0.3)
    )
    assert on - between < 0.1
    assert len(fitted.peaks("rate")) <= 3


def test_a_sliver_against_a_wall_is_no_peak():
    rng = np.random.default_rng(0)
    years = np.where(rng.random(600) < 0.45, rng.normal(12, 0.5, 600), rng.uniform(6, 19, 600)).round().clip(0, 18)
    assert ll.density({"years": years}, components=3).marginal("years").peaks(most=1).tolist() == [12]


def test_the_cross_validation_is_of_the_kernels_and_has_the_gradient_of_finite_differences():
    rng, table = np.random.default_rng(0), as_table({"x": [None, *PEAKS[1:40]], "kind": [*"aab" * 13, None]})
    fitted = ll.density(table, components=2)
    sample = sample_of(fitted.variables, table, rng)
    centres = completed(fitted.components, sample.cells, rng)

    def loss(at):
        return leave_one_out(sample, centres, Bandwidths(np.exp(at[:2]), 1 / (1 + np.exp(-at[2:]))))

    start = np.array([-0.5, -1, 0.3, -0.7])
    numerical = [(loss(start + nudge)[0] - loss(start - nudge)[0]) / 2e-3 for nudge in 1e-3 * np.eye(4)]
    np.testing.assert_allclose(loss(start)[1], numerical, atol=2e-4)

    bandwidths = Bandwidths(np.exp(start[:2]), 1 / (1 + np.exp(-start[2:])))
    terms = np.exp(kernel_density(sample, centres, bandwidths).log_joint(sample.cells))
    assert loss(start)[0] == pytest.approx(-np.log(terms.sum(axis=1) - terms.diagonal()).mean(), abs=1e-5)


def test_it_chooses_as_many_components_as_there_are():
    fits = [ll.density({"x": values}) for values in (NORMAL, PEAKS)]
    assert [(own.count, own.beats_baseline) for own in fits] == [(1, False), (2, True)]


@pytest.mark.parametrize("values", [NORMAL, NORMAL.tolist(), pl.Series(NORMAL)], ids=["array", "list", "series"])
def test_one_run_of_values_is_a_column(values):
    expected = stats.norm(NORMAL.mean(), NORMAL.std()).pdf(NORMAL)
    np.testing.assert_allclose(ll.density(values, components=1).predict(values)["density"], expected, rtol=1e-2)


def test_the_score_of_a_small_wide_table_holds_on_fresh_rows():
    old, new = np.split(np.random.default_rng(0).normal(size=(540, 60)), [40])
    fitted = ll.density(old, method="kernel")
    assert fitted.scores["log_density"].low < fitted.predict(new)["log_density"].mean()


def test_changing_the_unit_changes_the_density_by_the_same_factor():
    metres, millimetres = (
        ll.density({"x": PEAKS * unit}).predict({"x": PEAKS * unit})["density"] for unit in (1, 1000)
    )
    np.testing.assert_allclose(metres, millimetres * 1000, rtol=1e-4)


def test_given_columns_are_remembered():
    table = {"x": NORMAL, "y": NORMAL + PEAKS[::-1]}
    assert ll.density(table, given=["x"]).predict(table).equals(ll.density(table).predict(table, given="x"))


def test_with_given_columns_the_score_is_that_of_predict():
    old, new = (
        {"x": x, "y": x + noise} for x, noise in np.random.default_rng(0).normal(0, [[[100], [1]]], (2, 2, 400))
    )
    fitted = ll.density(old, given=["x"])
    assert fitted.scores["log_density"].value == pytest.approx(fitted.predict(new)["log_density"].mean(), abs=0.15)


def test_nothing_follows_from_an_impossible_condition():
    fitted = ll.density({"x": np.exp(NORMAL / 10), "y": PEAKS}, given=["x"])
    assert fitted.predict({"x": [-1, 1], "y": [0, 0]})["density"].is_null().to_list() == [True, False]


def test_every_type_and_odd_name_comes_back_and_stays_text_in_the_report():
    rng = np.random.default_rng(0)
    minutes = rng.integers(0, 1440, 120).tolist()
    table = pl.DataFrame(
        {
            "id": range(120),
            "*": rng.normal(size=120).astype(np.float32),
            "^a$": pl.Series(rng.choice(["<script>", "=1+1"], 120), dtype=pl.Categorical),
            "density": rng.integers(0, 50, 120).astype(np.int16),
            "at": [dt.time(*divmod(minute, 60)) for minute in minutes],
            "when": pl.Series(
                [dt.datetime(2024, 5, 1) + dt.timedelta(hours=minute) for minute in minutes]
            ).dt.replace_time_zone("Asia/Tokyo"),
            "site": ["north"] * 120,
            "empty": [None] * 120,
        }
    )
    fitted = ll.density(table, components=2)
    rows = fitted.sample(200)
    assert rows.schema == table.drop("id", "empty").schema
    assert (set(rows["when"].dt.minute()), set(rows["at"].dt.second()), set(rows["site"])) == ({0}, {0}, {"north"})
    assert "<script>" not in render(fitted.page())


def test_more_components_than_distinct_rows_is_a_finding():
    fitted = ll.density({"kind": list("ab" * 20)}, components=5)
    assert "fewer_components" in {finding.kind for finding in fitted.findings}
    assert fitted.predict_one({"kind": "a"})["density"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"x": [1.5, 2.5]}, {}, "needs 5"),
        ({"x": [1.5] * 9}, {}, "No column is left"),
        ({"x": NORMAL}, {"method": "kde"}, "no method 'kde'"),
        ({"x": NORMAL}, {"components": 0}, "whole number from 1"),
        ({"x": NORMAL}, {"bandwidth": -1}, "width above 0"),
        ({"x": NORMAL}, {"bandwidth": 1, "method": "mixture"}, "Choose one method"),
        ({"x": NORMAL}, {"given": ["x"]}, "none to describe"),
        ({"x": NORMAL}, {"columns": ["y"]}, "'y'"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(data, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.density(data, **options)


@pytest.mark.parametrize("method", ["kernel", "mixture"])
def test_a_row_that_breaks_a_close_tie_is_unlikely_but_does_not_decide_a_mean(method):
    fitted = ll.density({"x": NORMAL, "y": NORMAL + np.random.default_rng(1).normal(0, 0.1, 300)}, method=method)
    usual, far = fitted.predict({"x": [10.0, 10.0], "y": [10.0, -10.0]})["log_density"]
    assert usual - 30 < far < usual - 5  # The Gaussian that made the rows puts it 20,000 below.


def test_many_blanks_do_not_gather_at_the_mean():
    rng = np.random.default_rng(0)
    side = np.resize([-3, 3], 4000)
    gappy = np.where(rng.random(4000) < 0.9, np.nan, rng.normal(side))
    fitted = ll.density({"gappy": gappy, "other": rng.normal(side / 2), "noise": rng.normal(size=4000)}, components=4)
    assert fitted.peaks("gappy") == pytest.approx([-3, 3], abs=0.5)
    assert fitted.probability({"gappy": (-1, 1)}) < 0.08  # Truly 0.02. Blanks started at the mean leave 0.1 to 0.3.


def test_a_wall_that_no_row_comes_near_is_no_peak():
    rng = np.random.default_rng(0)
    areas = 100 + 10 * rng.standard_t(1.5, 2000)
    assert ll.density({"area": areas[areas > 20]}, components=1).peaks("area") == pytest.approx([100], abs=10)


def test_peaks_against_both_walls_stay():
    shares = np.random.default_rng(0).beta(0.5, 0.5, 3000)
    assert ll.density({"share": shares}).peaks("share") == pytest.approx([0, 1], abs=0.05)
