"""Writing Protocol Buffers, the encoding of ONNX files. See protobuf.dev/programming-guides/encoding."""

import struct

import numpy as np

from learnloop.arrays import Ints

_VARINT, _SIZED, _FIXED_32 = 0, 2, 5


def field(number: int, value: int | float | str | bytes) -> bytes:
    """Encode one field. A message is its fields one after another, and is nested as bytes.

    >>> field(1, 150).hex(" "), field(2, "hi")
    ('08 96 01', b'\\x12\\x02hi')
    """
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | _FIXED_32) + struct.pack("<f", value)
    body = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | _SIZED) + _varint(len(body)) + body


def packed(values: Ints) -> bytes:
    """Encode the integers of a repeated field.

    >>> packed(np.array([3, 270, 0])).hex(" ")
    '03 8e 02 00'
    """
    unsigned = values.astype(np.uint64)
    shifts = np.arange(0, int(unsigned.max(initial=1)).bit_length(), 7, dtype=np.uint64)
    rest = unsigned[:, None] >> shifts
    groups = (rest & 0x7F).astype(np.uint8) | (rest > 0x7F) * np.uint8(0x80)
    return groups[(rest > 0) | (shifts == 0)].tobytes()


def _varint(value: int) -> bytes:
    """Seven bits to a byte, lowest first. The eighth says that more follow."""
    value %= 1 << 64
    return bytes([value]) if value <= 0x7F else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
