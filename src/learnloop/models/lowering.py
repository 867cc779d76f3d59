"""Building ONNX graphs with ordinary arithmetic. Only learning imports this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from learnloop.arrays import Array, Floats
from learnloop.models.graph import Graph

# Pinned, so that a newer onnx package writes files that older runtimes still open.
_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_ML_OPERATORS = {"LabelEncoder", "SVMClassifier", "SVMRegressor", "TreeEnsemble"}


class Builder:
    """Collects operators into a graph.

    >>> builder = Builder()
    >>> graph = builder.finish(builder.input("x") * 2 + 1)
    >>> graph.run({"x": np.float32([[1, 2]])})
    array([[3., 5.]], dtype=float32)
    """

    def __init__(self) -> None:
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        self._model = helper.make_model(helper.make_graph([], "learnloop", [], []), opset_imports=opsets)
        self._model.ir_version = _IR_VERSION
        self._graph = self._model.graph
        # Candidates fitted on one fold often encode it alike. What is built twice is stored and computed once.
        self._built: dict[tuple[object, ...], str] = {}

    def input(self, name: str, dtype: type = np.float32, rank: int = 2) -> "Tensor":
        if all(given.name != name for given in self._graph.input):
            kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            self._graph.input.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return Tensor(self, name)

    def constant(self, value: Any, dtype: type | None = None) -> "Tensor":
        """Add a constant. Unless `dtype` says otherwise, floats become float32 and integers int64."""
        array = np.asarray(value)
        array = array.astype(dtype or (np.float32 if array.dtype.kind == "f" else np.int64))
        if (key := _fingerprint(array)) not in self._built:
            self._built[key] = f"c{len(self._graph.initializer)}"
            self._graph.initializer.append(numpy_helper.from_array(array, self._built[key]))
        return Tensor(self, self._built[key])

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> "Tensor":
        """Add an operator. Inputs that are not tensors become constants, and array attributes become tensors."""
        names = [(given if isinstance(given, Tensor) else self.constant(given)).name for given in inputs]
        key = (operator, *names, *((name, _fingerprint(value)) for name, value in attributes.items()))
        if key in self._built:
            return Tensor(self, self._built[key])
        self._built[key] = f"t{len(self._graph.node)}"
        node = self._graph.node.add(op_type=operator, input=names, output=[self._built[key]])
        if operator == "TopK":
            node.output.append(f"{node.output[0]}_places")
        node.domain = "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        for name, value in attributes.items():
            if isinstance(value, list) and isinstance(value[0], int):
                # make_attribute checks the type of each entry, which takes seconds for a large forest.
                node.attribute.add(name=name, type=7, ints=value)
            else:
                plain = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(helper.make_attribute(name, plain))
        return Tensor(self, node.output[0])

    def finish(self, *outputs: "Tensor") -> Graph:
        for output in outputs:
            result = self.op("Identity", output)
            self._graph.output.append(helper.make_tensor_value_info(result.name, TensorProto.FLOAT, [None, None]))
        return Graph(self._model.SerializeToString())


def _fingerprint(value: Any) -> tuple[object, ...]:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return tuple(value) if isinstance(value, list) else (value,)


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
        return self.op("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def clip(self, low: float, high: float) -> "Tensor":
        return self.op("Clip", float(low), float(high))

    def columns(self, indices: Any) -> "Tensor":
        return self.op("Gather", np.asarray(indices, dtype=np.int64), axis=1)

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
