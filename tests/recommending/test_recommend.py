import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import ndcg_score
from support import run_cli

import learnloop as ll
from learnloop.recommending.candidates import METHODS, Fits
from learnloop.recommending.choosing import Trial, hold_out
from learnloop.recommending.sparse import SparseRows

GENRES = ("Action|War", "Comedy|Romance", "Horror", "Drama|War")
# Films 80 to 99 have no history. A film's genre, and a user's taste, is its number modulo 4.
FILMS = pl.DataFrame({"film": range(100), "title": [f"Film {at}" for at in range(100)], "genres": GENRES * 25})


def watched(users=80, seed=0, loyalty=12):
    rng, rows = np.random.default_rng(seed), []
    for user in range(users):
        chances = np.where(np.arange(80) % 4 == user % 4, loyalty, 1) / (20 + np.arange(80))
        rows += [(user, film) for film in rng.choice(80, 10, replace=False, p=chances / chances.sum())]
    table = pl.DataFrame(rows, ["user", "film"], orient="row")
    return table.with_columns(day=pl.Series(rng.permutation(len(table))))


def learn(table=None, **options):
    table = watched() if table is None else table
    return ll.recommend(table, "user", "film", **{"time": "day", "method": "neighbours", **options})


def kinds(model):
    return {finding.kind for finding in model.findings}


@pytest.fixture(scope="module")
def model():
    return learn(items=FILMS, method="auto")


def test_it_compares_every_method_and_beats_popularity(model):
    evaluation = model.evaluation
    assert list(evaluation.methods) == list(METHODS)
    assert evaluation.beats_baseline
    assert evaluation.scores["ndcg"].value > 1.3 * evaluation.baseline["ndcg"].value
    assert all(score.low < score.value < score.high for score in evaluation.scores.values())


@pytest.mark.parametrize("method", METHODS)
def test_each_method_leaves_out_what_was_seen_and_saves(method, tmp_path):
    model, seen = learn(items=FILMS, method=method), watched().select("user", item="film")
    lists = model.recommend_all()
    assert model.method == method
    assert lists["rank"].to_list() == list(range(1, 11)) * 80
    assert not len(lists.join(seen, ["user", "item"]))
    reasoned = lists.filter(~pl.col("fallback")).select("user", item="because")
    assert not len(reasoned.join(seen, ["user", "item"], "anti"))
    assert ((lists["item"] % 4 == lists["user"] % 4).mean() > 0.6) == (method != "popularity")
    model.save(tmp_path / "films.model")
    assert_frame_equal(ll.load(tmp_path / "films.model").recommend(3), lists[30:40].drop("user", "rank"))


def test_the_scores_are_those_of_lists_made_from_the_earlier_items():
    table = watched().sort("day")
    early = pl.int_range(pl.len()).over("user") < 8
    lists = ll.recommend(table.filter(early), "user", "film", method="popularity").recommend_all()
    ranks, wanted = np.zeros((2, 80, 80))
    ranks[lists["user"], lists["item"]] = 11 - lists["rank"]
    wanted[table.filter(~early)["user"], table.filter(~early)["film"]] = 1
    scores = learn(table.sample(fraction=1, shuffle=True, seed=0)).evaluation.baseline
    assert scores["ndcg"].value == pytest.approx(ndcg_score(wanted, ranks, k=10))
    assert scores["recall"].value == pytest.approx(wanted[ranks > 0].sum() / 160)
    assert scores["coverage"].value == lists["item"].n_unique() / table["film"].n_unique()


def test_a_folds_held_out_items_have_no_say_in_its_own_lists():
    table = watched(loyalty=1)
    histories = SparseRows.of(table["user"].to_numpy(), table["film"].to_numpy(), np.ones(800), (80, 80))
    split = hold_out(histories, np.random.default_rng(0))
    fits, own = Fits(split.earlier, None, 0), np.isin(split.later.rows, split.users[::5])

    def lists(split):
        trial = Trial(split, fits, ["popularity", "neighbours", "ease"], timed=True)
        return trial._out_of_fold(trial.choose)

    before, changed = lists(split), []
    for shift in (1, 2, 3):
        later = replace(split.later, columns=np.where(own, (split.later.columns + shift) % 80, split.later.columns))
        after = lists(replace(split, later=later))
        assert (after[::5] == before[::5]).all()
        changed.append((after != before).any())
    assert any(changed)


def test_with_no_tastes_it_says_that_it_is_no_better_than_popularity():
    model = learn(watched(loyalty=1), method="auto")
    assert not model.evaluation.beats_baseline
    assert str(model).startswith("Not clearly better")


def test_an_unknown_user_gets_the_most_popular_as_a_fallback(model):
    counts = dict(watched()["film"].value_counts().iter_rows())
    offered = model.recommend("nobody", 5)
    assert [counts[film] for film in offered["item"]] == sorted(counts.values(), reverse=True)[:5]
    assert offered["reason", "because", "fallback"].unique().rows() == [("popular", None, True)]


def test_a_user_who_has_nearly_everything_gets_only_the_rest():
    everything = pl.DataFrame({"user": 999, "film": range(77), "day": 0}, schema=watched().schema)
    assert set(learn(pl.concat([watched(), everything])).recommend(999)["item"]) == {77, 78, 79}


def test_a_new_user_gets_items_like_theirs_with_reasons(model):
    with pytest.warns(ll.LearnloopWarning, match="being unknown: 'Jaws'"):
        offered = model.recommend(liked=[2, "6", "Jaws"], top=5)
    assert (offered["item"] % 4 == 2).all()
    assert set(offered["reason"]) <= {"because you liked Film 2", "because you liked Film 6"}
    assert offered["title"].to_list() == [f"Film {item}" for item in offered["item"]]
    first = model.recommend(0)["item"][0]
    assert first not in model.recommend(0, liked=first)["item"]


def test_similar_items_share_a_genre_even_for_a_new_one(model):
    for film in (1, 97):
        similar = model.similar(film, 5)
        assert (similar["item"] % 4 == 1).all()
        assert film not in similar["item"]


@pytest.mark.parametrize(
    "column",
    [
        GENRES * 25,
        [genres.replace("|", ", ") for genres in GENRES] * 25,
        [genres.split("|") for genres in GENRES] * 25,
        [f"Number {at} is a tale of {('guns', 'jokes', 'ghosts', 'tears')[at % 4]}, mostly" for at in range(100)],
        [10 * (at % 4) + at * 37 % 100 / 100 for at in range(100)],
        ["a", "b", "c", "d"] * 25,
    ],
    ids=["pipes", "commas", "lists", "text", "numbers", "categories"],
)
def test_items_with_no_history_are_ranked_by_any_kind_of_column(column):
    model = learn(items=pl.DataFrame({"film": range(100), "about": list(column)}).reverse())
    lists = model.recommend_all(top=3, new_items=True)
    assert (lists["item"] >= 80).all()
    assert (lists["item"] % 4 == lists["user"] % 4).mean() > 0.7


def test_only_the_items_allowed_are_given(model):
    assert set(model.recommend(among=pl.Series([5, 90]))["item"]) == {5, 90}
    assert not len(model.recommend(1, among=[]))


@pytest.mark.parametrize("spell", ["{:05}".format, "sku-{}".format, int], ids=["zeros", "strings", "integers"])
def test_ids_come_back_as_given_from_a_file(spell, model):
    table = watched().with_columns(pl.Series(name, list(map(spell, watched()[name]))) for name in ("user", "film"))
    films = FILMS.with_columns(film=pl.Series(list(map(spell, range(100)))))
    own = learn(io.StringIO(table.write_csv(separator=";")), items=io.StringIO(films.write_csv()))
    assert set(own.recommend(spell(7), 100)["item"]) == set(map(spell, model.recommend(7, 100)["item"]))
    assert own.predict_one({"user": spell(7)})["prediction"] == own.recommend(str(spell(7)))["item"][0]


def test_an_items_table_may_have_other_names_lost_zeros_and_faults():
    table = watched().with_columns(pl.col("film").cast(pl.String).str.zfill(3))
    model = learn(table, items=pl.concat([FILMS[3:], FILMS[50]]).rename({"film": "id"}), ignore="title")
    assert {"item_key", "repeated_items", "unlisted_items"} <= kinds(model)
    assert model.recommend(among=["007"]).row(0)[:2] == ("007", "Film 7")


def test_predict_gives_a_row_for_each_row(model):
    predicted = model.predict({"user": ["3", None, "1", "3"]})
    assert predicted["fallback"].to_list() == [False, True, False, False]
    assert predicted["top"][3].to_list() == model.recommend(3)["item"].to_list()
    assert model.predict(pl.DataFrame(schema={"user": pl.Int64})).columns == predicted.columns


def test_low_ratings_are_seen_but_not_liked():
    table = watched(loyalty=1).with_columns(
        stars=pl.when(pl.col("film") % 2 == pl.col("user") % 2).then(5).otherwise(1)
    )
    lists = learn(table, rating="stars").recommend_all(top=5)
    assert (lists["fallback"] | (lists["item"] % 2 == lists["user"] % 2)).all()
    assert lists["fallback"].mean() < 0.1
    assert not len(lists.join(table.select("user", item="film"), ["user", "item"]))


@pytest.mark.parametrize(
    ("values", "reading"),
    [([1, 2, 2, 3, 4, 7, 9, 250], "for amounts"), ([1, 1, 1, 1, 1, 2, 2, 3], "for amounts"), ([4, 5], "4 or more is")],
    ids=["plays", "quantities", "only top marks"],
)
def test_amounts_and_top_marks_are_all_likes(values, reading):
    model = learn(watched().with_columns(value=pl.Series(np.resize(values, 800))), rating="value")
    assert reading in str(model)
    assert (model.histories.values > 0).all()


@pytest.mark.parametrize(
    ("name", "values", "liked"),
    [("OrderQty", [1, 2, 3], 1), ("qty", [1, 1, 1, 2], 1), ("stars", [1, 1, 1, 3, 5], 3), ("mark", [-1, 2, 7, 10], 7)],
)
def test_a_name_tells_small_quantities_from_poor_ratings(name, values, liked):
    given = np.resize(values, 800)
    model = learn(watched().with_columns(pl.Series(name, given)), rating=name)
    assert np.count_nonzero(model.histories.values) == np.count_nonzero(given >= liked)


def test_amounts_add_up_and_only_a_whole_return_cancels_a_purchase():
    rows = [("a", "x", 6), ("a", "y", 2), ("a", "z", 2), ("a", "x", -1), ("a", "y", -2), ("a", "z", 3)]
    table = pl.DataFrame(rows, ["user", "film", "quantity"], orient="row").with_row_index("day")
    x, y, z = learn(table, rating="quantity").histories.row(0)[1]
    assert x == z > y == 0


def test_users_that_pandas_wrote_as_floats_are_known():
    model = learn(io.StringIO(watched().cast({"user": pl.Float64}).write_csv()))
    assert_frame_equal(model.recommend(7), learn().recommend("7.0"))
    assert not model.predict({"user": [7, 8]})["fallback"].any()


def test_it_says_when_times_do_not_put_items_in_order(model):
    assert "tied_times" in kinds(learn(watched().with_columns(day=pl.col("day") // 400))) - kinds(model)


def test_repeats_and_blanks_are_counted_and_the_latest_rating_stands():
    rows = [("a", "x", 1, "2024-03-01"), ("a", "x", 5, "2024-01-01"), ("a", "y", None, None), (None, "y", 5, None)]
    table = pl.DataFrame([*rows, ("b", "y", 5, "2024-01-01")], ["user", "film", "stars", "day"], orient="row")
    model = learn(table, rating="stars", method="auto")
    assert kinds(model) >= {"repeats", "blank_ids", "blank_times", "blank_ratings", "few_units"}
    assert [part.tolist() for part in model.histories.row(0)] == [[1, 0], [1, 0]]
    assert model.evaluation is None
    assert model.recommend("b")["item"].to_list() == ["x"]


def test_the_same_seed_gives_the_same_file(tmp_path):
    for name in "ab":
        (model := learn(time=None, method="als", seed=3)).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert "no_time" in kinds(model)


def test_without_the_extra_it_learns_and_says_what_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "implicit.cpu.als", None)
    model = learn(method="auto")
    assert "als" not in model.evaluation.methods
    assert 'pip install "learnloop[recommend]"' in str(model)
    with pytest.raises(ll.LearnloopError, match="'recommend' extra"):
        learn(method="als")


def test_using_a_saved_recommender_imports_no_learning_library(tmp_path):
    learn(method="als", items=FILMS).save(tmp_path / "films.model")
    code = "import sys, learnloop; m = learnloop.load('films.model'); m.recommend(1); m.similar(1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"scipy", "implicit", "sklearn", "numba", "matplotlib", "pandas", "onnx"} & set(loaded)


def test_the_report_keeps_titles_as_text(tmp_path):
    learn(items=FILMS.with_columns(title="<script>" + pl.col("title"))).report(tmp_path / "films.html")
    page = (tmp_path / "films.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;Film" in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _: learn(time="dya"), "Did you mean 'day'"),
        (lambda _: learn(time="user"), "named twice"),
        (lambda _: learn(method="eas"), "Did you mean 'ease'"),
        (lambda _: learn(method="content"), "needs an items table"),
        (lambda _: learn(watched().with_columns(day=pl.lit("soon"))), "cannot be times"),
        (lambda _: learn(watched().clear()), "No row has both"),
        (lambda _: learn(items={"film": ["x", "y"]}), "none of the users' items"),
        (lambda _: learn().recommend(1, new_items=True), "table of `items`"),
        (lambda model: model.recommend([1, 2]), "recommend_all"),
        (lambda model: model.recommend(1, 0), "whole number"),
        (lambda model: model.similar("Jaws"), "no item 'Jaws'"),
    ],
)
def test_mistakes_name_their_cure(mistake, message, model):
    with pytest.raises(ll.LearnloopError, match=message):
        mistake(model)


def test_the_command_learns_and_then_lists(tmp_path):
    watched().write_csv(tmp_path / "watched.csv")
    learning = ("--user", "user", "--item", "film", "--method", "neighbours", "--json")
    assert json.loads(run_cli("recommend", "watched.csv", *learning, cwd=tmp_path).stdout)["beats_baseline"]
    done = run_cli("recommend", "watched-recommend.model", "--for", "1", "--for", "x", "--top", "2", cwd=tmp_path)
    assert pl.read_csv(done.stdout.encode())["fallback"].to_list() == [False, False, True, True]
    assert "'x' is unknown" in done.stderr
    refused = run_cli("recommend", "watched.csv", cwd=tmp_path)
    assert (refused.returncode, "--user and --item" in refused.stderr) == (2, True)
