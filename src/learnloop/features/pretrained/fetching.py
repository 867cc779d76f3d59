"""A backbone from a folder or from the Hugging Face hub. Only JSON, ONNX and safetensors files are ever opened."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from learnloop.errors import LearnloopError, ModelFileError, extra
from learnloop.features.pretrained.backbone import Backbone
from learnloop.features.pretrained.pictures import PictureBackbone
from learnloop.features.pretrained.sentences import SentenceBackbone
from learnloop.models.graph import Graph

FOR_TEXT, FOR_PICTURES = "Xenova/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k"

_MOST_TOKENS = 256


@dataclass(frozen=True)
class Source:
    name: str

    @property
    def folder(self) -> Path | None:
        return folder if (folder := Path(self.name).expanduser()).is_dir() else None

    @property
    def title(self) -> str:
        return self.folder.resolve().name if self.folder else self.name

    def find(self, *files: str) -> Path | None:
        """Return the first of these files that the model has."""
        if self.folder:
            return next((path for file in files if (path := self.folder / file).is_file()), None)
        with extra("pretrained"):
            from huggingface_hub import hf_hub_download
            from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError

        for file in files:
            try:
                return Path(hf_hub_download(self.name, file))
            except (EntryNotFoundError, HfHubHTTPError, HFValidationError):
                continue
        return None

    def need(self, *files: str, cure: str) -> Path:
        if (path := self.find(*files)) is None:
            raise LearnloopError(f"Cannot get {' or '.join(files)} of the pretrained model {self.name!r}. {cure}")
        return path


def fetch(name: str | os.PathLike[str]) -> Backbone:
    source = Source(os.fspath(name))
    check = f"Check the network and the name, which is a folder's or one on the Hugging Face hub such as {FOR_TEXT}."
    try:
        config = _json(source.need("config.json", cure=check))
        return _for_pictures(source, config) if "pretrained_cfg" in config else _for_text(source, config)
    except ModelFileError as error:
        raise LearnloopError(
            f"The ONNX file of {source.name!r} is damaged, or keeps its weights in other files. Choose a model that is "
            f"one file, such as {FOR_TEXT}."
        ) from error
    except (KeyError, TypeError, ValueError, OSError) as error:
        raise LearnloopError(
            f"Cannot use {source.name!r} ({type(error).__name__}: {error}). Choose a sentence model in ONNX, such as "
            f"{FOR_TEXT}, or a picture model of timm's, such as {FOR_PICTURES}."
        ) from error


def _json(path: Path | None) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path else {}


def _for_text(source: Source, config: dict[str, Any]) -> SentenceBackbone:
    cure = f"Choose one that is published in ONNX with its tokenizer, such as {FOR_TEXT}."
    tokenizer = source.need("tokenizer.json", cure=cure).read_text(encoding="utf-8")
    graph = Graph(source.need("onnx/model.onnx", "model.onnx", cure=cure).read_bytes(), optimised=True)
    usual = min(_MOST_TOKENS, config.get("max_position_embeddings", _MOST_TOKENS))
    most = _json(source.find("sentence_bert_config.json")).get("max_seq_length", usual)
    first = _json(source.find("1_Pooling/config.json")).get("pooling_mode_cls_token", False)
    backbone = SentenceBackbone(source.title, 0, graph, tokenizer, most, config.get("pad_token_id") or 0, first)
    return replace(backbone, width=backbone._run(["a"]).shape[1])


def _for_pictures(source: Source, config: dict[str, Any]) -> PictureBackbone:
    settings = config["pretrained_cfg"]
    side = settings["input_size"][-1]
    if (path := source.folder and source.find("model.onnx")) is None:
        from learnloop.features.pretrained.exporting import exported

        cure = f"Pickled weights are never opened, so choose a model that has that file, such as {FOR_PICTURES}."
        path = exported(config, source.need("model.safetensors", cure=cure))
    resized, graph = int(side / settings.get("crop_pct", 1)), Graph(path.read_bytes(), optimised=True)
    mean, deviation = tuple(settings["mean"]), tuple(settings["std"])
    backbone = PictureBackbone(source.title, 0, graph, side, resized, settings["interpolation"], mean, deviation)
    return replace(backbone, width=backbone.run_pixels(np.zeros((1, side, side, 3))).shape[1])
