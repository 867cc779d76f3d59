"""A file that is judged in batches gives the figures of the same rows judged at once."""

import numpy as np
import polars as pl
import pytest
from support import LINEAR, fixed

import learnloop as ll


def visits(rows, seed):
    rng = np.random.default_rng(seed)
    who = rng.integers(0, rows // 20, rows)
    x, habit = rng.normal(size=rows).round(4), rng.normal(size=rows // 20)[who]
    signal = x + habit + rng.normal(size=rows)
    return pl.DataFrame(
        {
            "x": x,
            "who": [f"w{number}" for number in who],
            "day": np.datetime64("2024-01-01") + (who % 300).astype("timedelta64[D]"),
            "size": rng.integers(0, 9, rows),
            "guess": (signal + 2 * rng.normal(size=rows)).round(3),
            "grade": np.where(x > 1, "top", "low"),
            "won": np.where(signal > 1, "yes", "no"),
            "tier": np.array(["low", "mid", "top"])[np.digitize(signal, [-1, 1])],
            "spend": signal.round(3),
        }
    )


# Sorted by label, and with a stretch that has none, so that no one batch is like the whole.
ROWS = visits(6000, 1).sort("won")
ROWS = ROWS.with_columns(pl.when(~pl.int_range(6000).is_between(900, 2100)).then(pl.col("won", "tier", "spend")))


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr("learnloop.data.batches.BATCH_BYTES", 40_000)
    monkeypatch.setattr("learnloop.evaluation.long_table.MOST_HELD_ROWS", 1500)
    monkeypatch.setattr("learnloop.evaluation.labelled.SAMPLE_ROWS", 1000)
    ROWS.write_csv(tmp_path / "rows.csv")
    return tmp_path / "rows.csv"


def learned(target, *columns, **options):
    table = visits(1000, 0).select("x", *columns, *np.ravel(target).tolist())
    return ll.learn(table, target, models=fixed(LINEAR), **{"split": "random", **options})


def assert_alike(ours, whole, within=1e-9):
    assert ours.value == pytest.approx(whole.value, abs=within)
    assert 0.55 < (ours.high - ours.low) / (whole.high - whole.low) < 1.8


@pytest.mark.parametrize(
    ("target", "column", "options"),
    [
        ("won", "guess", {"baseline": "guess"}),
        ("won", "who", {"split": "group:who"}),
        ("tier", "grade", {"baseline": "grade"}),
        ("tier", "size", {"weights": "size"}),
        ("spend", "who", {"split": "group:who"}),
        ("spend", "day", {"split": "time:day"}),
    ],
)
def test_scores_count_every_row(path, target, column, options):
    model = learned(target, column, **options)
    ours, whole = model.evaluate(path), model.evaluate(ROWS)
    assert (ours.rows, ours.findings) == (whole.rows, whole.findings)
    for name, score in whole.scores.items():
        assert_alike(ours.scores[name], score, 1e-3 if name in ("auc", "average_precision") else 1e-9)
    assert_alike(ours.gain, whole.gain, 1e-4 if column == "guess" else 1e-9)


def test_several_targets_count_every_row(path):
    model = learned(["won", "spend"])
    ours, whole = model.evaluate(path), model.evaluate(ROWS)
    assert ours.rows == whole.rows
    for name, score in whole.scores.items():
        assert_alike(ours.scores[name], score)


@pytest.mark.parametrize(
    ("target", "costs"),
    [
        ("won", {"call": {"no": 1, "yes": "-size"}, "skip": 0}),
        ("won", {"call": {"no": 1, "yes": "-size"}, "skip": 0, "limits": {"call": 200}}),
        ("spend", {"too_many": 1, "too_few": "size"}),
    ],
)
def test_costs_count_every_row_and_limits_hold_over_them_all(path, target, costs):
    model = learned(target)
    ours, whole = model.worth(costs, path), model.worth(costs, ROWS)
    assert (ours.rows, ours.actions, ours.one_more) == (whole.rows, whole.actions, pytest.approx(whole.one_more))
    assert_alike(ours.cost, whole.cost)


@pytest.mark.parametrize("goal", [{"top": 300}, {"threshold": 0.4}])
def test_flags_count_every_row(path, goal):
    model = learned("won")
    ours, whole = model.worth(data=path, **goal), model.worth(data=ROWS, **goal)
    assert ours.threshold == whole.threshold
    assert_alike(ours.precision, whole.precision)


def test_rows_are_named_by_their_place_in_the_file(path, tmp_path):
    model = learned("won")
    sample = model.assess(path).sample
    assert sample.table.values["x"].to_list() == ROWS["x"][sample.held_out.rows].to_list()
    ROWS.with_columns(ROWS["size"].clone().scatter(4999, None)).write_csv(path)
    with pytest.raises(ll.LearnloopError, match="blank in row 5,000"):
        model.worth({"call": "size", "skip": 0}, path)
    model.report(tmp_path / "page.html", path)
    assert "count all 4,799 rows" in (tmp_path / "page.html").read_text()


def frauds(rows, seed, shift):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    fraud = np.where(2.5 * x + shift + rng.logistic(size=rows) > 0, "yes", "no")
    inputs = {"x": x, "score": x + rng.normal(0, 0.3, rows), "flag": np.where(x > -shift / 2.8, "hit", "pass")}
    return pl.DataFrame({**inputs, "size": rng.lognormal(0, 2, rows), "fraud": fraud})


@pytest.mark.parametrize("options", [{"baseline": "score"}, {"baseline": "flag"}, {"weights": "size"}])
def test_a_class_or_a_flag_that_the_sample_all_but_misses_is_judged_as_in_the_whole_table(path, monkeypatch, options):
    monkeypatch.setattr("learnloop.data.batches.BATCH_BYTES", 500_000)
    history = frauds(3000, 0, -5).select("x", "fraud", *options.values())
    model = ll.learn(history, "fraud", models=fixed(LINEAR), split="random", **options)
    (rows := frauds(60_000, 1, -10)).write_csv(path)
    ours, whole = model.evaluate(path), model.evaluate(rows)
    assert_alike(ours.scores["average_precision"], whole.scores["average_precision"], 2e-3)
    assert ours.baseline["log_loss"].value == pytest.approx(whole.baseline["log_loss"].value, rel=1e-3)
    assert ours.baseline["auc"].value == pytest.approx(whole.baseline["auc"].value, abs=1e-3)
    assert np.array(ours.confusion) == pytest.approx(np.array(whole.confusion))
    costs = {"stop": {"no": 1, "yes": 0}, "allow": {"no": 0, "yes": 50}}
    ours, whole = (model.worth(costs, data).alternatives for data in (path, rows))
    assert [own.cost.value for own in ours.values()] == pytest.approx(
        [own.cost.value for own in whole.values()], rel=0.01
    )


def test_a_few_labelled_rows_of_several_targets_are_found_among_many_blank_ones(path):
    model = learned(["won", "spend"])
    rows = visits(6000, 1).with_columns(pl.when(pl.int_range(6000) % 250 == 0).then(pl.col("won", "spend")))
    rows.write_csv(path)
    ours, whole = model.evaluate(path), model.evaluate(rows)
    assert (ours.rows, ours.findings) == (whole.rows, whole.findings)
    assert_alike(ours.scores["r2"], whole.scores["r2"])


def test_classes_that_first_appear_in_the_last_batch_are_named_and_count_as_errors(path):
    model, rows = learned("tier"), ROWS.with_columns(ROWS["tier"].clone().scatter([5990, 5995], ["gold", "tin"]))
    rows.write_csv(path)
    ours, whole = model.evaluate(path), model.evaluate(rows)
    assert (ours.findings, ours.confusion) == (whole.findings, whole.confusion)
    assert sum(ours.confusion[-1]) == 2
