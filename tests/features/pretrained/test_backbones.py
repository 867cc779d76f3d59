import copy
import json
import sys
from functools import partial

import numpy as np
import pytest
from backbones import BAD, GOOD, VECTORS, WORDS, photos, picture_model, reviews, sentence_model
from PIL import Image

import learnloop as ll
from learnloop.features.pretrained import backbone as module
from learnloop.features.pretrained.fetching import fetch


@pytest.fixture
def sentences(tmp_path):
    return fetch(sentence_model(tmp_path / "sentences"))


@pytest.fixture
def pictures(tmp_path):
    return fetch(picture_model(tmp_path / "pictures"))


@pytest.fixture(params=["sentences", "pictures"])
def backbone_and_cells(request, tmp_path):
    texts = [f"{row['review']} " * (1 + index % 3) for index, row in enumerate(reviews(36))]
    paths = [str(path) for path in photos(tmp_path / "photos").glob("*/*")]
    return request.getfixturevalue(request.param), texts if request.param == "sentences" else paths


def test_a_cell_is_embedded_the_same_alone_as_in_a_batch_and_a_blank_is_missing(backbone_and_cells):
    backbone, cells = backbone_and_cells
    together = backbone.embed([*cells, None, " "])
    alone = [copy.deepcopy(backbone).embed([cell])[0] for cell in cells[:5]]
    np.testing.assert_allclose(together[:5], alone, atol=1e-6)
    assert np.isnan(together[-2:]).all()
    assert backbone.embed([]).shape == (0, backbone.width)


def test_each_distinct_cell_is_embedded_once_and_memory_is_bounded(backbone_and_cells, monkeypatch):
    backbone, cells = backbone_and_cells
    seen, run = [], type(backbone)._run
    monkeypatch.setattr(type(backbone), "_run", lambda self, batch: seen.extend(batch) or run(self, batch))
    backbone.embed(cells[:20] * 2)
    backbone.embed(cells[:30])
    assert sorted(seen) == sorted(set(cells[:30]))
    monkeypatch.setattr(module, "_REMEMBERED", 3)
    backbone.embed(cells[30:32])
    assert len(backbone._memory[1]) == 5


def test_a_text_is_the_mean_of_its_first_tokens_at_length_one(sentences):
    words = ["the", "app", "nonsense", GOOD[3]] + ["is"] * 4
    mean = VECTORS[[WORDS.index(word) if word in WORDS else 1 for word in words]].mean(axis=0)
    found = sentences.embed([" ".join(words + [BAD[1]] * 100_000), "app"])[0]
    np.testing.assert_allclose(found, mean / np.linalg.norm(mean), atol=1e-6)


def test_a_model_that_pools_by_its_first_token_is_read_so(tmp_path):
    (sentence_model(tmp_path / "m") / "1_Pooling").mkdir()
    (tmp_path / "m/1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    np.testing.assert_array_equal(*fetch(tmp_path / "m").embed(["app is the", "app"]))


UPRIGHT = np.kron([[250, 60], [130, 10]], np.ones((4, 4))).astype(np.uint8)


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be shown turned a quarter clockwise.
    Image.fromarray(np.rot90(UPRIGHT)).save(path, exif=exif)


def see_through(path):
    Image.fromarray(np.dstack([np.zeros((8, 8, 3), np.uint8), 255 - UPRIGHT])).save(path)


@pytest.mark.parametrize(
    "save",
    [
        turned,
        see_through,
        Image.fromarray(UPRIGHT).save,
        Image.fromarray(UPRIGHT).convert("P").save,
        Image.fromarray(UPRIGHT.astype(np.uint16) * 257).save,
        partial(Image.fromarray(UPRIGHT.astype(np.int32)).save, format="TIFF"),
        partial(Image.fromarray(UPRIGHT.astype(np.float32)).save, format="TIFF"),
        partial(Image.fromarray(UPRIGHT / np.float32(255)).save, format="TIFF"),
        Image.fromarray(np.pad(UPRIGHT, ((0, 0), (400, 400)))).save,
    ],
    ids=["rotated", "transparent", "grey", "palette", "16 bits", "32 bits", "floats", "shares", "a strip"],
)
def test_a_picture_is_read_as_a_viewer_shows_it(pictures, tmp_path, save):
    save(tmp_path / "a.png")
    np.testing.assert_allclose(pictures.embed([str(tmp_path / "a.png")])[0] * 255, [250, 60, 130, 10] * 3, atol=0.5)


def test_unreadable_pictures_are_named_and_a_mended_one_is_read_afresh(pictures, tmp_path):
    Image.fromarray(UPRIGHT).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:50])
    (tmp_path / "text.jpg").write_text("not a picture")
    paths = [str(tmp_path / name) for name in ("whole.png", "cut.png", "text.jpg", "absent.png")]
    with pytest.warns(ll.LearnloopWarning, match=r"3 pictures.*cut\.png.*text\.jpg.*absent\.png"):
        assert np.isnan(pictures.embed(paths)[:, 0]).tolist() == [False, True, True, True]
    Image.fromarray(UPRIGHT).save(tmp_path / "cut.png")
    assert np.isfinite(pictures.embed(paths[:2])).all()


def test_pickled_weights_and_broken_models_are_refused(tmp_path):
    folder = picture_model(tmp_path / "pickled")
    (folder / "model.onnx").rename(folder / "pytorch_model.bin")
    with pytest.raises(ll.LearnloopError, match="Pickled weights are never opened"):
        fetch(folder)
    (folder / "model.onnx").write_text("cut short")
    with pytest.raises(ll.LearnloopError, match="damaged"):
        fetch(folder)
    with pytest.raises(ll.LearnloopError, match=r"Cannot get config\.json"):
        fetch(tmp_path)


def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(ll.LearnloopError, match=r'pip install "learnloop\[pretrained\]"'):
        fetch(sentence_model(tmp_path / "m"))
