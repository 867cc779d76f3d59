import polars as pl
import pytest
from backbones import photos, picture_model, reviews, sentence_model
from PIL import Image

import learnloop as ll
from learnloop.features.pretrained.backbone import Backbone


@pytest.fixture
def embedded(monkeypatch):
    """The cells that a pretrained model has been run on."""
    cells, run_all = [], Backbone._run_all
    monkeypatch.setattr(Backbone, "_run_all", lambda self, new: cells.extend(new) or run_all(self, new))
    return cells


def test_labelling_again_embeds_only_new_texts_and_asks_the_same(embedded, tmp_path):
    texts = pl.DataFrame(reviews(60)).select("review").unique(maintain_order=True)
    options = {"answers": tmp_path / "a.jsonl", "pretrained": sentence_model(tmp_path / "model")}

    def start(rows):
        embedded.clear()
        return ll.label(rows, "liked", **options).next_rows(10), set(embedded) & set(texts["review"])

    asked, first = start(texts[:-2])
    assert first == set(texts["review"][:-2])
    assert start(texts[:-2]) == (asked, set())
    assert start(texts.reverse())[1] == set(texts["review"][-2:])
    (cache := tmp_path / "a.jsonl.embeddings").write_bytes(cache.read_bytes()[:-50])
    assert start(texts[:-2]) == (asked, first)


def test_a_picture_that_has_changed_is_embedded_again(embedded, tmp_path):
    folder, options = photos(tmp_path / "photos"), {"pretrained": picture_model(tmp_path / "model")}
    ll.label(folder, "mood", answers=tmp_path / "a.jsonl", **options).next_rows()
    Image.new("RGB", (31, 17), "white").save(changed := next(folder.glob("red/*")))
    embedded.clear()
    ll.label(folder, "mood", answers=tmp_path / "a.jsonl", **options).next_rows()
    assert embedded == [str(changed)]
