"""Running a lowered model. This needs onnxruntime alone."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import onnxruntime

from learnloop.arrays import Array, Floats
from learnloop.errors import ModelFileError
from learnloop.frozen import frozen


@frozen
class Graph:
    """A serialised ONNX model. Its first output is the usual one."""

    onnx: bytes

    def run(self, inputs: Mapping[str, Array], output: int = 0) -> Floats:
        session, names, outputs = self._session
        return session.run([outputs[output]], {name: inputs[name] for name in names})[0]

    @cached_property
    def _session(self) -> tuple[Any, list[str], list[str]]:
        if _reads_files(memoryview(self.onnx), "model"):
            raise ModelFileError(
                "The model's graph refers to other files, so learnloop did not make it. Do not use it."
            )
        options = onnxruntime.SessionOptions()
        # Waking a second thread costs more than one row does. Large tables run batches side by side instead.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # Lowering leaves little to fuse, and the search for it slows every start.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            session = onnxruntime.InferenceSession(self.onnx, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise ModelFileError(f"The model's graph is damaged ({error}). Learn the model again.") from error
        return session, [given.name for given in session.get_inputs()], [given.name for given in session.get_outputs()]

    def __getstate__(self) -> dict[str, object]:
        return {"onnx": self.onnx}  # A session cannot be copied.

    def __repr__(self) -> str:
        return f"Graph({len(self.onnx):,} bytes)"


# From onnx.proto: the fields through which each message can hold a tensor.
_HOLDERS = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}
_EXTERNAL_DATA = 13


def _reads_files(message: memoryview, kind: str) -> bool:
    """Say whether any tensor names an external file, which onnxruntime would open.

    This walks the protobuf itself because importing onnx would add a third to the start-up of a prediction.
    """
    if kind == "tensor":
        return any(number == _EXTERNAL_DATA for number, _ in _nested(message))
    holders = _HOLDERS[kind]
    return any(number in holders and _reads_files(inner, holders[number]) for number, inner in _nested(message))


def _nested(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while at < len(message) and shift < 70:
            byte, at = message[at], at + 1
            value, shift = value | (byte & 127) << shift, shift + 7
            if byte < 128:
                return value
        raise ModelFileError("The model's graph is damaged. Learn the model again.")

    while at < len(message):
        number, wire = divmod(varint(), 8)
        if wire == 2:
            size = varint()
            yield number, message[at : at + size]
            at += size
        elif wire == 0:
            varint()
        else:
            at += {1: 8, 5: 4}.get(wire, 0)
