import io
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from backbones import GOOD, photos, picture_model, reviews, sentence_model
from PIL import Image
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from support import LINEAR, fixed, quick_learn, run_cli

import learnloop as ll
from learnloop.features.pretrained.sentences import SentenceBackbone
from learnloop.supervised.training import fitting


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrained")
    sentence_model(folder / "sentences"), picture_model(folder / "pictures"), photos(folder / "photos")
    return folder


def accuracy(model, data):
    return model.evaluate(data).scores["accuracy"].value


def test_embeddings_reach_words_that_no_label_had_and_the_file_needs_no_source(tmp_path):
    few, fresh = reviews(30), reviews(300, seed=1)
    model = quick_learn(few, "liked", pretrained=sentence_model(tmp_path / "source"), split="random")
    model.save(tmp_path / "m.model")
    shutil.rmtree(tmp_path / "source")
    loaded = ll.load(tmp_path / "m.model")
    assert accuracy(loaded, fresh) > 0.9 > 0.75 > accuracy(quick_learn(few, "liked", split="random"), fresh)
    assert loaded.predict_one(fresh[0]) == pytest.approx(model.predict(fresh).row(0, named=True))
    assert str(tmp_path) not in zipfile.Path(tmp_path / "m.model", "manifest.json").read_text()


def test_a_model_with_embeddings_explains_reports_and_updates(home, tmp_path):
    model = quick_learn(reviews(60), "liked", pretrained=home / "sentences", split="random")
    assert GOOD[7] in model.explain([{"review": f"the app is {GOOD[7]}"}], reasons=1)["reason_1"][0]
    model.report(tmp_path / "r.html")
    flipped = pl.DataFrame(reviews(150, seed=2)).with_columns(pl.col("liked").replace({"yes": "no", "no": "yes"}))
    assert list(model.update(flipped, forget=True).featurizer.backbones) == ["review"]


@pytest.mark.parametrize("family", ["linear", "tree", "neighbours"])
def test_named_families_see_the_embeddings(home, family):
    model = ll.learn(reviews(60), "liked", models=family, pretrained=home / "sentences", split="random")
    assert accuracy(model, reviews(200, seed=1)) > 0.9


def test_several_targets_share_one_copy_of_the_graph(home, tmp_path):
    table = pl.DataFrame(reviews(60)).with_columns(other=pl.col("liked") == "no")
    model = ll.learn(table, ["liked", "other"], models=fixed(LINEAR), pretrained=home / "sentences")
    model.save(tmp_path / "m.model")
    with zipfile.ZipFile(tmp_path / "m.model") as archive:
        parts = [archive.read(name) for name in archive.namelist()]
    assert parts.count((home / "sentences/onnx/model.onnx").read_bytes()) == 1
    assert ll.load(tmp_path / "m.model").predict(table).equals(model.predict(table))


def test_a_folder_for_each_class_is_learned_by_its_pictures_and_not_its_names(home, tmp_path):
    shutil.copytree(home / "photos", tmp_path / "photos")
    (tmp_path / "photos/red/broken.jpg").write_text("")
    (tmp_path / "photos/red/._1.JPG").write_text("")
    model = quick_learn(tmp_path / "photos", "label", pretrained=home / "pictures")
    assert (model.target.classes, model.rows) == (("blue", "green", "red"), 37)
    assert "1 picture" in next(
        f.message for f in model.findings if f.kind == "unreadable" and "broken.jpg" in f.message
    )
    fresh = photos(tmp_path / "fresh", seed=1)
    assert accuracy(model, fresh) > 0.95
    assert (
        model.predict_one({"picture": str((fresh / "blue/0.png").rename(fresh / "red/new.png"))})["prediction"]
        == "blue"
    )
    assert model.explain(fresh, reasons=1)["reason_1"].str.contains("picture").all()
    assert not model.drift(fresh).alarm


def test_pictures_are_not_read_and_nothing_is_fetched_unless_asked_for(home):
    with pytest.raises(ll.DataError, match="--pretrained auto"):
        quick_learn(home / "photos", "label")


def test_paths_in_a_file_are_taken_from_its_folder(home, tmp_path):
    table = ll.read(home / "photos").with_columns(
        pl.col("picture").str.strip_prefix(f"{home}/").str.replace_all("/", "\\")
    )
    table.write_csv(home / "index.csv")
    options = "--target", "label", "--models", "linear", "--pretrained", f"picture={home / 'pictures'}"
    done = run_cli("learn", home / "index.csv", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    predicted = pl.read_csv(io.StringIO(run_cli("predict", "index.model", home / "index.csv", cwd=tmp_path).stdout))
    assert predicted["picture"].equals(table["picture"])
    assert (predicted["prediction"] == table["label"]).mean() > 0.95


@pytest.mark.parametrize(
    ("table", "pretrained", "message"),
    [
        ({"x": np.arange(40.0)}, True, "no column holds either"),
        ({"x": np.arange(40.0)}, {"x": True}, "holds no text"),
        ({"x": np.arange(40.0)}, 3, "Give True"),
        ({"x": [f"{index}.png" for index in range(40)]}, "pictures", "could read nothing"),
        ({"x": [f"{index}.png" for index in range(40)]}, "sentences", "does not read what"),
    ],
)
def test_mistakes_name_their_cure(home, table, pretrained, message):
    pretrained = home / pretrained if isinstance(pretrained, str) else pretrained
    with pytest.raises(ll.LearnloopError, match=message):
        quick_learn(pl.DataFrame(table | {"y": [0, 1] * 20}), "y", pretrained=pretrained)


def test_components_go_by_the_embeddings(home, tmp_path):
    table = ll.read(photos(tmp_path / "photos", each=30))
    ll.reduce(table, 2, colour="label", pretrained=home / "pictures").save(tmp_path / "parts.model")
    reduced = ll.load(tmp_path / "parts.model")
    places, labels = reduced.map(table).to_numpy(), table["label"].to_numpy()
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert np.mean(labels[nearest] == labels) > 0.95
    with pytest.raises(ll.LearnloopError, match="cannot be rebuilt"):
        reduced.reconstruct(table)


def test_clusters_and_outliers_go_by_the_embeddings(home, tmp_path):
    table = ll.read(photos(tmp_path / "photos", each=30))
    found = ll.cluster(table, ignore=["label"], pretrained=home / "pictures")
    assert adjusted_rand_score(table["label"], found.labels) > 0.95
    found.save(tmp_path / "groups.model")
    assert ll.load(tmp_path / "groups.model").predict(table).equals(found.predict(table))
    liked = [row for row in reviews(400) if row["liked"] == "yes"]
    odd = ll.outliers(liked, ignore=["liked"], normal=True, pretrained=home / "sentences")
    fresh = pl.DataFrame(reviews(100, seed=1))
    assert roc_auc_score(fresh["liked"] == "no", odd.predict(fresh)["score"]) > 0.95


def test_numbered_folders_are_classes_even_within_train_and_test(home, tmp_path):
    for index, path in enumerate(sorted((home / "photos").glob("*/*"))):
        (folder := tmp_path / ("train" if index % 3 else "test") / str(index // 2)).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    assert len(quick_learn(tmp_path, "label", pretrained=home / "pictures").target.classes) == 18


def test_a_class_may_be_called_train(home, tmp_path):
    shutil.copytree(home / "photos", tmp_path / "train"), shutil.copytree(home / "photos/red", tmp_path / "bus")
    assert set(ll.read(tmp_path)["label"]) == {"bus", "train"}


def test_copies_of_a_picture_do_not_flatter_the_score(home, tmp_path):
    rng = np.random.default_rng(0)
    for index in range(80):
        (folder := tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        noise = Image.fromarray(rng.integers(0, 256, (8, 8, 3), dtype=np.uint8))
        for copy in range(3):
            noise.save(folder / f"{index} ({copy}).png")
    model = quick_learn(tmp_path, "label", pretrained=home / "pictures")
    assert "160 files" in next(each.message for each in model.findings if each.kind == "copied_pictures")
    assert model.evaluation.scores["auc"].value < 0.7


def test_files_are_predicted_by_name_and_paths_may_be_objects(home, tmp_path):
    files = sorted((home / "photos").glob("*/*"))
    table = pl.DataFrame({"picture": files, "label": [file.parent.name for file in files]})
    model = quick_learn(table, "label", pretrained=home / "pictures")
    assert model.predict([files[0], files[-1]])["prediction"].to_list() == ["blue", "red"]
    model.report(tmp_path / "r.html")
    assert "Pictures cannot be made up" in (tmp_path / "r.html").read_text()


def test_an_unreadable_picture_is_told_of_once(home, tmp_path, recwarn):
    (photos(tmp_path / "photos") / "red/broken.jpg").write_text("")
    found = ll.outliers(tmp_path / "photos", ignore="label", pretrained=home / "pictures")
    assert ([each.kind for each in found.findings].count("unreadable"), len(recwarn)) == (1, 0)


def test_pictures_to_label_are_chosen_by_their_embeddings(home, tmp_path):
    for path in (home / "photos").glob("*/*"):
        shutil.copy(path, tmp_path / f"{path.parent.name}-{path.name}")
    session = ll.label(tmp_path, "colour", answers=tmp_path / "a.jsonl", pretrained=home / "pictures", random_share=0)
    for row, picture in session.next(3)["row", "picture"].iter_rows():
        session.answer(row, Path(picture).name.split("-")[0])
    assert session.counts == {"red": 1, "green": 1, "blue": 1}
    resumed = ll.label(tmp_path, "colour", answers=tmp_path / "a.jsonl")  # As `learn --answers` does.
    assert resumed.counts == session.counts
    assert "pictures" in {each.kind for each in resumed.findings} - {each.kind for each in resumed.table.findings}


@pytest.fixture
def slow_embedding(monkeypatch):
    """Stop the clock, but for a tenth of a second that each text takes to embed. Return what has been spent."""
    spent, run = [0.0], SentenceBackbone._run

    def slowly(self, cells):
        spent.append(0.1 * len(cells))
        return run(self, cells)

    monkeypatch.setattr(SentenceBackbone, "_run", slowly)
    monkeypatch.setattr(time, "monotonic", lambda: sum(spent))
    return spent


@pytest.mark.parametrize(("seconds", "overruns"), [(30, False), (4, True)])
def test_embedding_counts_towards_the_seconds_and_an_overrun_is_told(
    home, slow_embedding, monkeypatch, seconds, overruns
):
    deadlines, fit = [], fitting.fit_model
    monkeypatch.setattr(fitting, "fit_model", lambda *given: deadlines.append(given[3]) or fit(*given))
    options = {"models": "linear", "pretrained": home / "sentences", "split": "random"}
    model = ll.learn(reviews(60), "liked", seconds=seconds, **options)
    assert deadlines == [pytest.approx(1.5 * sum(slow_embedding)) if overruns else seconds]
    assert ("over_time" in [finding.kind for finding in model.findings]) == overruns
    assert model.beats_baseline


def test_only_the_blank_rows_that_there_is_time_for_are_embedded_and_the_recipe_repeats_that(home, slow_embedding):
    table = pl.DataFrame(reviews(900)).with_row_index()
    table = table.select(
        review=pl.format("{} {}", "review", "index"), liked=pl.when(pl.col("index") < 40).then("liked")
    )
    options = {"pretrained": home / "sentences", "split": "random", "folds": 2}
    model = ll.learn(table, "liked", models="self-training linear(penalties=1)", seconds=40, **options)
    assert (model.recipe.pool, sum(slow_embedding) < 40) == (256, True)
    assert ll.learn(table, "liked", models=model.recipe, **options).predict(table).equals(model.predict(table))
