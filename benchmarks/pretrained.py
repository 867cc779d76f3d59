"""What pretrained embeddings add to 100 labels, and how closely they match the reference libraries'.

    python benchmarks/pretrained.py labels|text|pictures [DATA_FOLDER]

All download their model. `text` needs sentence-transformers, and `pictures` the images extra.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import learnloop as ll
from learnloop.features.pretrained.fetching import FOR_PICTURES, FOR_TEXT, fetch

DATA = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).parents[2] / "shared" / "data"


def reviews(count):
    return ll.read(DATA / "tables" / "app_reviews.csv.gz").drop_nulls().sample(count, shuffle=True, seed=0)


def labels():
    table, backbone = reviews(2000), fetch(FOR_TEXT)
    fresh, losses = table[500:], []
    for seed in range(5):
        few = table[100 * seed : 100 * seed + 100]
        models = (ll.learn(few, "Positive", seed=seed, pretrained=own) for own in (None, backbone))
        losses.append([model.evaluate(fresh).scores["log_loss"].value for model in models])
    plain, embedded = np.mean(losses, axis=0)
    print(f"log loss {plain:.3f} on n-grams and {embedded:.3f} with embeddings: {1 - embedded / plain:.1%} less")


def side_by_side(ours, theirs, cells):
    vectors, rates = [], []
    for embed in (ours, theirs):
        embed(cells[:8])
        started = time.perf_counter()
        vectors.append(embed(cells[8:]))
        rates.append(len(cells[8:]) / (time.perf_counter() - started))
    difference = np.abs(vectors[0] - vectors[1]).max()
    print(f"largest difference {difference:.1e}; {rates[0]:.0f} a second against {rates[1]:.0f}")


def text():
    from sentence_transformers import SentenceTransformer

    texts = reviews(1000)["reviewText"].to_list()
    texts += [" ".join(texts[:40]), "Größe 猫 🙂", "a"]
    side_by_side(fetch(FOR_TEXT).embed, SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode, texts)


def pictures():
    import timm
    import torch
    from PIL import Image
    from sklearn.datasets import load_sample_images

    network = timm.create_model(FOR_PICTURES.removeprefix("timm/"), pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))

    @torch.inference_mode()
    def reference(paths):
        batches = (paths[start : start + 32] for start in range(0, len(paths), 32))
        return np.vstack(
            [network(torch.stack([transform(Image.open(p).convert("RGB")) for p in own])) for own in batches]
        )

    rng, photographs = np.random.default_rng(0), load_sample_images().images
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{index}.jpg" for index in range(200)]
        for index, path in enumerate(paths):
            top, left, height, width = rng.integers([0, 0, 60, 60], [100, 200, 320, 440])
            Image.fromarray(photographs[index % 2][top : top + height, left : left + width]).save(path)
        side_by_side(fetch(FOR_PICTURES).embed, reference, paths)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    {"labels": labels, "text": text, "pictures": pictures}[sys.argv[1]]()
