"""Running a lowered model. This needs onnxruntime alone."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from learnloop.arrays import Array, Floats
from learnloop.errors import ModelFileError
from learnloop.frozen import frozen


@frozen
class Graph:
    """A serialised ONNX model. Its first output is the usual one."""

    onnx: bytes
    optimised: bool = False  # Lowering leaves little to fuse, and the search for it slows every start.

    def __post_init__(self) -> None:
        # onnxruntime opens any file that a tensor names, which it must do under this key. Our graphs hold no text.
        if b"location" in self.onnx:
            raise ModelFileError("The model's graph refers to other files, so it is not learnloop's. Do not use it.")

    @property
    def inputs(self) -> list[str]:
        return self._session[1]

    def run(self, inputs: Mapping[str, Array], output: int = 0) -> Floats:
        session, names, outputs = self._session
        return session.run([outputs[output]], {name: inputs[name] for name in names})[0]

    @cached_property
    def _session(self) -> tuple[Any, list[str], list[str]]:
        import onnxruntime  # Many jobs that import the families run no graph.

        options = onnxruntime.SessionOptions()
        # Waking a second thread costs more than one row does. Large tables run batches side by side instead.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        if not self.optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            session = onnxruntime.InferenceSession(self.onnx, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise ModelFileError(f"The model's graph is damaged ({error}). Learn the model again.") from error
        return session, [given.name for given in session.get_inputs()], [given.name for given in session.get_outputs()]

    def __getstate__(self) -> dict[str, object]:
        return {"onnx": self.onnx, "optimised": self.optimised}  # A session cannot be copied.

    def __repr__(self) -> str:
        return f"Graph({len(self.onnx):,} bytes)"
