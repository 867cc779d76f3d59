"""One of timm's networks as ONNX. This alone needs PyTorch, and only the first time."""

import hashlib
import json
import logging
import warnings
from pathlib import Path
from typing import Any

from learnloop.atomic import replacing
from learnloop.errors import extra
from learnloop.progress import progress


def exported(config: dict[str, Any], weights: Path) -> Path:
    """Return the ONNX file of the network without its classifier. It is kept among the hub's cached assets."""
    with extra("images"):
        from huggingface_hub import cached_assets_path

    with weights.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps(config, sort_keys=True).encode())
    path = cached_assets_path("learnloop", "onnx") / f"{digest.hexdigest()[:32]}.onnx"
    if not path.exists():
        with progress() as say:
            say(f"Exporting {config['architecture']} to ONNX, this once")
            graph = _export(config, weights)
        with replacing(path) as file:
            file.write(graph)
    return path


def _export(config: dict[str, Any], weights: Path) -> bytes:
    with extra("images"):
        import onnxscript  # noqa: F401  PyTorch would import it only after the slow part.
        import timm
        import torch
        from safetensors.torch import load_file

    # Only a name from timm's own list is taken: one such as "hf-hub:..." would make it fetch and load other files.
    if config["architecture"] not in timm.list_models():
        raise ValueError(f"timm has no architecture {config['architecture']!r}")
    settings = {name: config[name] for name in ("num_classes", "global_pool") if name in config}
    with torch.random.fork_rng(devices=[]):
        network = timm.create_model(config["architecture"], pretrained=False, **settings).eval()
    try:
        network.load_state_dict(load_file(weights))
    except RuntimeError as error:
        raise ValueError("its weights do not fit its architecture") from error
    network.reset_classifier(0)
    example = torch.zeros(2, *config["pretrained_cfg"]["input_size"])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(network, (example,), dynamo=True, dynamic_shapes=({0: "rows"},), verbose=False)
    model = program.model_proto
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]  # Stack traces, with the paths of the machine that exported it.
    return bytes(model.SerializeToString())
