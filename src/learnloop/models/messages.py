"""The messages of an ONNX file, with the field numbers of onnx.proto.

The onnx package would write them too, but importing it takes longer than most fits do. The tests read them with it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from learnloop.arrays import Array
from learnloop.models.protobuf import field, packed

# Pinned, so that files open in every runtime from the oldest that learnloop allows.
_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_ML_OPERATORS = {"LabelEncoder", "SVMClassifier", "SVMRegressor", "TreeEnsemble"}
_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9, "float16": 10, "float64": 11}


def element_type(dtype: Any) -> int:
    return _ELEMENT_TYPES[np.dtype(dtype).name]


def tensor(array: Array, name: str = "") -> bytes:
    shape = b"".join(field(1, size) for size in array.shape)
    contents = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return shape + field(2, element_type(array.dtype)) + field(8, name) + field(9, contents)


def value_info(name: str, dtype: type, rank: int) -> bytes:
    """Declare an input or an output, of any size along each axis."""
    return field(1, name) + field(2, field(1, field(1, element_type(dtype)) + field(2, field(1, b"") * rank)))


def attribute(name: str, value: Any) -> bytes:
    """An array becomes a tensor, and a list or a tuple becomes integers or floats."""
    array = np.asarray(value)
    whole = array.dtype.kind in "biu"
    if isinstance(value, np.ndarray):
        kind, contents = 4, field(5, tensor(value))
    elif isinstance(value, str):
        kind, contents = 3, field(4, value)
    elif array.ndim:
        kind, contents = (7, field(8, packed(array))) if whole else (6, field(7, array.astype("<f4").tobytes()))
    else:
        kind, contents = (2, field(3, int(value))) if whole else (1, field(2, float(value)))
    return field(1, name) + contents + field(20, kind)


def node(operator: str, inputs: Sequence[str], outputs: Sequence[str], attributes: Sequence[bytes]) -> bytes:
    domain = "ai.onnx.ml" if operator in _ML_OPERATORS else ""
    return _repeated({1: inputs, 2: outputs, 4: [operator], 5: attributes, 7: [domain]})


def model(
    nodes: Iterable[bytes], constants: Iterable[bytes], inputs: Iterable[bytes], outputs: Iterable[bytes]
) -> bytes:
    graph = _repeated({1: nodes, 2: ["learnloop"], 5: constants, 11: inputs, 12: outputs})
    opsets = [field(1, domain) + field(2, version) for domain, version in _OPSETS.items()]
    return _repeated({1: [_IR_VERSION], 7: [graph], 8: opsets})


def _repeated(fields: Mapping[int, Iterable[int | str | bytes]]) -> bytes:
    return b"".join(field(number, value) for number, values in fields.items() for value in values)
