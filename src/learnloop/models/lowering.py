"""Building ONNX graphs with ordinary arithmetic."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arrays import Array, Floats
from learnloop.models import messages
from learnloop.models.graph import Graph


class Builder:
    """Collects operators into a graph.

    >>> builder = Builder()
    >>> graph = builder.finish(builder.input("x") * 2 + 1)
    >>> graph.run({"x": np.float32([[1, 2]])})
    array([[3., 5.]], dtype=float32)
    """

    def __init__(self) -> None:
        self._inputs: dict[str, bytes] = {}
        # Candidates fitted on one fold often encode it alike. What is built twice is stored and computed once.
        self._constants: dict[tuple[object, ...], str] = {}
        self._operators: dict[tuple[object, ...], str] = {}
        self._tensors: list[bytes] = []
        self._nodes: list[bytes] = []

    def input(self, name: str, dtype: type = np.float32, rank: int = 2) -> "Tensor":
        if name not in self._inputs:
            self._inputs[name] = messages.value_info(name, dtype, rank)
        return Tensor(self, name)

    def constant(self, value: Any, dtype: type | None = None) -> "Tensor":
        """Add a constant. Unless `dtype` says otherwise, floats become float32 and integers int64."""
        array = np.asarray(value)
        array = array.astype(dtype or (np.float32 if array.dtype.kind == "f" else np.int64))
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._constants:
            self._constants[key] = f"c{len(self._constants)}"
            self._tensors.append(messages.tensor(array, self._constants[key]))
        return Tensor(self, self._constants[key])

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> "Tensor":
        """Add an operator. Inputs that are not tensors become constants, and array attributes become tensors."""
        names = [(given if isinstance(given, Tensor) else self.constant(given)).name for given in inputs]
        encoded = [messages.attribute(name, value) for name, value in attributes.items()]
        if (key := (operator, *names, *encoded)) not in self._operators:
            name = self._operators[key] = f"t{len(self._operators)}"
            outputs = [name, f"{name}_places"] if operator == "TopK" else [name]
            self._nodes.append(messages.node(operator, names, outputs, encoded))
        return Tensor(self, self._operators[key])

    def finish(self, *outputs: "Tensor") -> Graph:
        declared = [messages.value_info(self.op("Identity", output).name, np.float32, 2) for output in outputs]
        return Graph(messages.model(self._nodes, self._tensors, self._inputs.values(), declared))


@dataclass(frozen=True)
class Tensor:
    """A value inside a graph. The arithmetic operators work on float32."""

    builder: Builder
    name: str

    def op(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.builder.op(operator, self, *others, **attributes)

    def _arithmetic(self, operator: str, other: Any) -> "Tensor":
        return self.op(operator, other if isinstance(other, Tensor) else np.asarray(other, dtype=np.float32))

    def __add__(self, other: Any) -> "Tensor":
        return self._arithmetic("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self._arithmetic("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self._arithmetic("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self._arithmetic("Div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self._arithmetic("MatMul", other)

    def affine(self, weights: Floats, bias: Floats) -> "Tensor":
        return self.op("Gemm", weights, bias)

    def cast(self, dtype: type) -> "Tensor":
        return self.op("Cast", to=messages.element_type(dtype))

    def exact(self, values: Any) -> "Tensor":
        """Add a float64 constant to this tensor's graph."""
        return self.builder.constant(values, np.float64)

    def clip(self, low: float, high: float) -> "Tensor":
        return self.op("Clip", float(low), float(high))

    def columns(self, indices: Any) -> "Tensor":
        # onnxruntime gathers whole rows several times as fast as single cells, even with the turning.
        gathered = self.op("Transpose").op("Gather", np.asarray(indices, dtype=np.int64))
        return gathered.op("Transpose", perm=[np.ndim(indices), *range(np.ndim(indices))])

    def look_up(self, table: Array) -> "Tensor":
        """Replace each index by that entry of `table`."""
        return self.builder.op("Gather", table, self)

    def smallest(self, count: int) -> tuple["Tensor", "Tensor"]:
        """Return each row's smallest values in order, and their columns. Of equal values, the earlier comes first."""
        values = self.op("TopK", [count], axis=1, largest=0)
        return values, Tensor(self.builder, f"{values.name}_places")

    def fill_missing(self, values: Any) -> "Tensor":
        return self.builder.op("Where", self.op("IsNaN"), np.asarray(values, dtype=np.float32), self)

    def for_each_row(self, row: Floats) -> "Tensor":
        """Repeat a constant row as many times as this tensor has rows."""
        shape = self.op("Shape", end=1).op("Concat", [len(row)], axis=0)
        return self.builder.op("Expand", row, shape)


def side_by_side(parts: list[Tensor]) -> Tensor:
    return parts[0].op("Concat", *parts[1:], axis=1) if len(parts) > 1 else parts[0]


def token_sum(builder: Builder, weights: Floats) -> Tensor:
    """Multiply the sparse matrix of tokens, which is fed as the three arrays of its CSR form, by `weights`."""
    terms = builder.input("token_ids", np.int64, 1).look_up(weights) * builder.input("token_values")
    # ONNX has no sum over ragged rows. Differences of a running sum give it, exactly enough in float64.
    running = builder.op("Concat", np.zeros_like(weights[:1]), terms, axis=0).cast(np.float64).op("CumSum", 0)
    starts, ends = (running.op("Gather", builder.input(name, np.int64, 1)) for name in ("token_starts", "token_ends"))
    return (ends - starts).cast(np.float32)
