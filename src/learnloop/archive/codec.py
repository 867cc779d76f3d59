"""Frozen values to JSON and binary parts, and back."""

import datetime as dt
import io
import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any, cast

import numpy as np

from learnloop.frozen import STORABLE

_CALENDAR: dict[str, Any] = {"datetime": dt.datetime, "date": dt.date, "time": dt.time}


def encode(value: Any, parts: dict[str, bytes]) -> Any:
    """Return `value` as strict JSON, adding its arrays and graphs to `parts`.

    >>> encode({"a": (1, float("inf"))}, {})
    {'$': 'dict', 'items': [['a', [1, {'$': 'float', 'text': 'inf'}]]]}
    """
    match value:
        case np.generic():
            return encode(value.item(), parts)
        case float() if not math.isfinite(value):
            return {"$": "float", "text": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case tuple() | list():
            return [encode(item, parts) for item in value]
        case dict():
            return {"$": "dict", "items": encode(list(value.items()), parts)}
        case dt.date() | dt.time():
            return {"$": type(value).__name__, "text": value.isoformat()}
        case bytes():
            return _attach(value, "onnx", parts)
        case np.ndarray():
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return _attach(buffer.getvalue(), "npy", parts)
    name, kind = type(value).__name__, cast(Any, type(value))
    if kind not in STORABLE.values():
        raise TypeError(f"A {name} cannot be stored: it is not a @frozen class.")
    return {"$": name} | {field.name: encode(getattr(value, field.name), parts) for field in fields(kind)}


def _attach(content: bytes, suffix: str, parts: dict[str, bytes]) -> dict[str, str]:
    # Several targets' models may share one pretrained graph, which is large.
    same = (name for name, part in parts.items() if part is content) if suffix == "onnx" else ()
    parts[name := next(iter(same), f"{len(parts)}.{suffix}")] = content
    return {"$": suffix, "part": name}


def decode(node: Any, read_part: Callable[[str], bytes]) -> Any:
    """Undo `encode`. Sequences come back as tuples."""
    if isinstance(node, list):
        return tuple(decode(item, read_part) for item in node)
    if not isinstance(node, dict):
        return node
    match tag := node["$"]:
        case "float":
            return float(node["text"])
        case "dict":
            return dict(decode(node["items"], read_part))
        case "datetime" | "date" | "time":
            return _CALENDAR[tag].fromisoformat(node["text"])
        case "onnx":
            return read_part(node["part"])
        case "npy":
            return np.load(io.BytesIO(read_part(node["part"])), allow_pickle=False)
    return STORABLE[tag](**{name: decode(item, read_part) for name, item in node.items() if name != "$"})
