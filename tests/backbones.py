"""Tiny models in the layouts that the hub publishes, so that no test needs a download."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

_MADE_UP = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefghijklmnop"), (80, 6))]
GOOD, BAD = _MADE_UP[:40], _MADE_UP[40:]
WORDS = ["[PAD]", "[UNK]", "the", "app", "is", *GOOD, *BAD]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)
VECTORS[5:, 0] = [4] * 40 + [-4] * 40  # What pretraining has taught: words that mean the same.
COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}


def _save(path, nodes, inputs, weights):
    given = [helper.make_tensor_value_info(*own) for own in inputs]
    output = helper.make_tensor_value_info("out", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "tiny", given, [output], [numpy_helper.from_array(weights, "weights")])
    path.write_bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()
    )


def sentence_model(folder, most_tokens=8):
    (folder / "onnx").mkdir(parents=True)
    inputs = [(name, TensorProto.INT64, ["rows", "tokens"]) for name in ("input_ids", "attention_mask")]
    _save(folder / "onnx/model.onnx", [helper.make_node("Gather", ["weights", "input_ids"], ["out"])], inputs, VECTORS)
    model = {"type": "WordLevel", "vocab": {word: index for index, word in enumerate(WORDS)}, "unk_token": "[UNK]"}
    absent = dict.fromkeys(["truncation", "padding", "normalizer", "post_processor", "decoder"])
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | absent))
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": most_tokens}))
    return folder


def picture_model(folder):
    """It gives the mean colour of each quarter of the picture."""
    folder.mkdir(parents=True)
    nodes = [
        helper.make_node("AveragePool", ["pixels"], ["quarters"], kernel_shape=[4, 4], strides=[4, 4]),
        helper.make_node("Reshape", ["quarters", "weights"], ["out"]),
    ]
    _save(folder / "model.onnx", nodes, [("pixels", TensorProto.FLOAT, ["rows", 3, 8, 8])], np.array([-1, 12]))
    settings = {"input_size": [3, 8, 8], "interpolation": "bicubic", "mean": [0, 0, 0], "std": [1, 1, 1]}
    (folder / "config.json").write_text(json.dumps({"pretrained_cfg": settings}))
    return folder


def reviews(rows, seed=0):
    rng = np.random.default_rng(seed)
    liked = rng.random(rows) < 0.5
    texts = [" ".join([*rng.choice(WORDS[2:5], 4), rng.choice(GOOD if yes else BAD)]) for yes in liked]
    return [{"review": text, "liked": "yes" if yes else "no"} for text, yes in zip(texts, liked.tolist(), strict=True)]


def photos(folder, each=12, seed=0):
    """Write a folder of noisy pictures for each colour."""
    rng = np.random.default_rng(seed)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for index in range(each):
            pixels = rng.normal(colour + rng.normal(0, 25, 3), 20, (*rng.integers(10, 30, 2), 3)).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{index}.{'JPG' if index % 2 else 'png'}")
    return folder
