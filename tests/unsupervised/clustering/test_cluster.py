import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score, silhouette_samples, silhouette_score
from support import shared

import learnloop as ll
from learnloop.data import batches
from learnloop.unsupervised.clustering.agreement import adjusted_rand
from learnloop.unsupervised.clustering.judging import silhouettes

CORNERS = np.array([[0, 0], [9, 0], [0, 9]])


def blobs(rows=240, seed=0):
    kinds = np.arange(rows) % 3
    return pl.DataFrame(CORNERS[kinds] + np.random.default_rng(seed).normal(size=(rows, 2)), ["x", "y"]), kinds


def kinds_of(found):
    return {finding.kind for finding in found.findings}


def test_the_geyser_has_short_and_long_eruptions():
    found = ll.cluster(shared("classics/faithful.csv"))
    assert (found.count, found.has_groups) == (2, True)
    assert_allclose(found.centres["waiting"], [80, 54], atol=1)
    assert "waiting is low" in found.groups[1].description
    assert found.scores["stability"].low > 0.9


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random((500, 2)),
        lambda rng: rng.random((80, 40)),
        lambda rng: rng.normal(size=(300, 3)) @ rng.normal(size=(3, 3)),
        lambda rng: rng.lognormal(size=(300, 2)),
        lambda rng: rng.random((100, 2)).repeat(20, axis=0),
        lambda rng: {
            "stars": rng.integers(1, 6, 300),
            "town": rng.choice(list("abc"), 300),
            "on": rng.random(300) < 0.5,
        },
    ],
    ids=["uniform", "wide", "correlated", "skewed", "repeated", "discrete"],
)
def test_noise_has_no_groups(draw):
    results = [ll.cluster(draw(np.random.default_rng(seed))) for seed in range(4)]
    # About one table in a hundred shows a valley by chance.
    assert sum(own.has_groups for own in results) <= 1
    found = min(results, key=lambda own: own.count)
    assert str(found).startswith("No groups")
    assert not found.labels.any()


def test_noise_is_cut_on_request_and_called_unsteady():
    found = ll.cluster(np.random.default_rng(0).normal(size=(200, 8)), 5)
    assert found.headline().startswith("5 segments")
    assert {"no_groups", "suspect_groups"} <= kinds_of(found)
    assert found.scores["stability"].high < 0.6


@pytest.mark.parametrize(("method", "seed"), [("auto", 0), ("auto", 2), ("mixture", 1)])
def test_digits_fall_into_their_classes(method, seed):
    pixels, digits = datasets.load_digits(return_X_y=True)
    assert adjusted_rand_score(digits, ll.cluster(pixels, 10, method=method, seed=seed).labels) >= 0.65


@pytest.mark.parametrize("method", ["kmeans", "mixture", "valleys", "hierarchical", "density"])
def test_every_method_finds_the_count_and_places_new_rows(method):
    (rows, _), (fresh, kinds) = blobs(), blobs(seed=1)
    found = ll.cluster(rows, method=method)
    assert found.count == 3
    assert found.predict(rows)["group"].to_list() == found.labels.tolist()
    assert adjusted_rand_score(kinds, found.predict(fresh)["group"]) > 0.95


def test_the_method_follows_the_shape():
    moons, sides = datasets.make_moons(400, noise=0.06, random_state=0)
    assert adjusted_rand_score(sides, ll.cluster(moons).labels) == 1
    round_, kinds = datasets.make_blobs(600, random_state=170)
    stretched = ll.cluster(round_ @ [[0.6, -0.6], [-0.4, 0.8]])
    assert stretched.method == "mixture"
    assert adjusted_rand_score(kinds, stretched.labels) > 0.98


def test_a_closer_look_parts_groups_that_overlap_and_no_others():
    measures, grapes = datasets.load_wine(return_X_y=True)
    assert adjusted_rand_score(grapes, ll.cluster(measures).labels) > 0.85
    rings, _ = datasets.make_circles(800, noise=0.04, factor=0.4, random_state=0)
    slabs = np.random.default_rng(0).random((400, 3)) + 2 * (np.arange(400)[:, None] % 2)
    assert (ll.cluster(rings).count, ll.cluster(slabs).count) == (2, 2)


@pytest.mark.parametrize(("draw", "width"), [("normal", 15), ("uniform", 5)])
def test_many_rows_of_noise_in_many_columns_have_no_groups(draw, width):
    assert not ll.cluster(getattr(np.random.default_rng(0), draw)(size=(4000, width))).has_groups


def test_a_series_is_one_column():
    values = np.random.default_rng(0).normal(size=90) + 10 * (np.arange(90) < 30)
    assert ll.cluster(pl.Series("size", values)).labels.tolist() == [1] * 30 + [0] * 60


def test_the_scores_are_scikit_learns():
    rng = np.random.default_rng(0)
    labels = np.append(rng.integers(-1, 3, 99), 3)
    points, others = rng.normal(size=(100, 3)) + labels[:, None], np.where(rng.random(100) < 0.3, 1, labels)
    assert adjusted_rand(labels, others) == pytest.approx(adjusted_rand_score(labels, others))
    np.testing.assert_allclose(silhouettes(points, labels), silhouette_samples(points, labels), atol=1e-7)


def test_an_id_is_left_out_even_if_it_repeats_or_is_text():
    rows = blobs()[0].with_columns(
        customer_id=1000 + 7 * (pl.int_range(240) // 3),
        rownames=pl.format("The college of {} and town", pl.int_range(240)),
    )
    assert [column.name for column in ll.cluster(rows).columns] == ["x", "y"]


def test_the_tree_and_the_silhouette_are_the_libraries():
    points = np.random.default_rng(0).normal(size=(120, 3))
    found, scaled = ll.cluster(points, 4, method="hierarchical"), points / points.std(axis=0)
    assert adjusted_rand_score(fcluster(linkage(scaled, "ward"), 4, "maxclust"), found.labels) == 1
    assert found.scores["silhouette"].value == pytest.approx(silhouette_score(scaled, found.labels), abs=1e-4)


def test_density_leaves_a_far_row_in_no_group():
    assert ll.cluster(blobs()[0], method="density").predict_one({"x": 9, "y": 9}) == {"group": -1, "distance": None}


def test_groups_are_described_in_the_users_columns():
    rng, big = np.random.default_rng(0), np.arange(200) < 140
    topics = [["invoice", "contract", "seats", "renewal"], ["password", "game", "photo", "trial"]]
    rows = pl.DataFrame(
        {
            "group": np.where(big, "firm", "home"),
            "fee": np.where(big, 900, 20) + rng.normal(size=200),
            "trial": ~big,
            "joined": np.datetime64("2020-01-01") + np.where(big, 0, 900) + rng.integers(0, 60, 200),
            "note": [" ".join(rng.choice(topics[1 - own], 8)) for own in big],
            "noise": rng.normal(size=200),
        }
    )
    found = ll.cluster(rows, 2, ignore=["note"])
    assert {trait.text.split(",")[0] for trait in found.groups[1].traits} == {
        "group is home in 100% (all rows: 30%)",
        "trial is True in 100% (all rows: 30%)",
        "fee is low",
        "joined is late",
    }
    assert_allclose(found.centres["fee"], [rows["fee"][:140].mean(), rows["fee"][140:].mean()], rtol=1e-5)
    assert found.typical_rows()["group"].to_list() == ["firm"] * 3 + ["home"] * 3
    assert found.typical_rows(rows, 1)["group_learnloop"].to_list() == [0, 1]
    assert "“password”" in ll.cluster(rows.select("note"), 2).table["description"][1]


@pytest.mark.parametrize("method", ["auto", "mixture", "hierarchical", "density", "valleys"])
def test_more_groups_than_distinct_rows_makes_no_twins(method):
    found = ll.cluster([[0.5, 1], [4, 2], [9, 9]] * 20, 7, method=method)
    assert "few_rows" in kinds_of(found)
    assert found.centres.n_unique() == found.count <= 3
    assert all(group.rows for group in found.groups)


def test_a_rare_row_among_very_many_repeats_gets_its_group():
    values = np.zeros((60_000, 1))
    values[[7, 8]] = [[50], [100]]
    assert ll.cluster(values, 3).table["rows"].to_list() == [59_998, 1, 1]


def test_k_means_continues_on_new_rows():
    (first, _), (later, _) = blobs(), blobs(480, seed=1)
    found = ll.cluster(first, method="kmeans")
    moved = found.update(later + 1)
    both = pl.concat([first, later + 1]).to_numpy()
    labels = np.r_[found.labels, moved.labels]
    expected = [both[labels == group].mean(axis=0) for group in range(3)]
    assert_allclose(moved.centres.to_numpy(), expected, atol=1e-4)
    assert moved.predict(moved.centres)["distance"].max() < 1e-3
    assert (found.rows, moved.rows) == (240, 720)


def test_a_sorted_file_goes_through_in_batches(tmp_path, monkeypatch):
    rows, kinds = blobs(3000)
    rows[np.argsort(kinds)].write_csv(tmp_path / "rows.csv")
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    monkeypatch.setattr("learnloop.unsupervised.clustering.cluster._STREAM_SAMPLE_ROWS", 500)
    assert len(list(batches.read_batches(tmp_path / "rows.csv", ()))) > 3
    found = ll.cluster(str(tmp_path / "rows.csv"), batches=True)
    assert found.rows == 3000
    assert adjusted_rand_score(np.sort(kinds), found.labels) == 1
    assert_allclose(sorted(found.centres.sum_horizontal()), [0, 9, 9], atol=0.15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: ll.cluster(rows, 0), "groups is 0"),
        (lambda rows: ll.cluster(rows, 10**6), "from 1 to 200"),
        (lambda rows: ll.cluster(rows, method="kmean"), "Did you mean 'kmeans'"),
        (lambda rows: ll.cluster(rows, method="density", batches=True), "Only k-means"),
        (lambda rows: ll.cluster(rows, 2, method="hierarchical").update(rows), "method set to 'kmeans'"),
        (lambda rows: ll.cluster(rows).typical_rows(count=5), r"typical_rows\(data\)"),
        (lambda rows: ll.cluster(rows).predict(rows.drop("y")), "lacks 'y'"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ll.LearnloopError, match=message):
        call(blobs(30)[0])
