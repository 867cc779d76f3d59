"""JSON and JSON Lines as a frame of cells."""

import json
import re
from typing import Any

import polars as pl

from learnloop.data.content import Content
from learnloop.data.memory import from_memory
from learnloop.data.names import distinct_names
from learnloop.data.table import Origin
from learnloop.errors import DataError

_BETWEEN = r"(?:\s++|(?://|```)[^\n]*+)*+"  # Space, comments, and the fence that comes with a paste.
_SKIP = re.compile(_BETWEEN)


def is_json(content: Content) -> bool:
    return re.match(_BETWEEN.encode() + rb'(\{\s*["}]|\[\s*[\[{\]])', content) is not None


def read_json(text: str) -> tuple[pl.DataFrame, Origin]:
    """Read a list of objects, an object on each line, an object of columns, or an object that wraps such a list."""
    decoder, documents, position = json.JSONDecoder(strict=False), [], 0
    try:
        while (position := _skip_space(text, position)) < len(text):
            document, position = decoder.raw_decode(text, position)
            documents.append(document)
    except json.JSONDecodeError as error:
        raise DataError(f"Line {error.lineno:,} is not valid JSON ({error.msg}). Mend that line.") from error
    except (RecursionError, ValueError) as error:
        raise DataError("Its JSON is nested too deeply or has too long a number. Give a flat object a row.") from error
    rows = _unwrapped(documents[0]) if len(documents) == 1 else documents
    if not isinstance(rows, list | dict):
        raise DataError("Its JSON is a single value. Give a list of objects, one for each row.")
    return from_memory(rows)


def _skip_space(text: str, position: int) -> int:
    return skipped.end() if (skipped := _SKIP.match(text, position)) else position


def _unwrapped(document: Any) -> Any:
    if isinstance(document, list) and len(document) > 1 and all(isinstance(row, list) for row in document):
        names = document[0]
        if all(isinstance(name, str) for name in names):
            document = {"columns": names, "data": document[1:]}
    if not isinstance(document, dict) or not document:
        return document
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        if any(len(row) != len(names) for row in rows):
            raise DataError(f"Not every row has a value for each of its {len(names)} names. Write null for a gap.")
        return [dict(zip(distinct_names(list(map(str, names)))[0], row, strict=True)) for row in rows]
    parts = list(document.values())
    lists = [part for part in parts if isinstance(part, list) and part and all(isinstance(row, dict) for row in part)]
    if len(lists) == 1:
        return lists[0]
    if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        if all(key.isdecimal() for key in document):  # Rows by their index.
            return parts
        return {name: [part[key] for key in parts[0]] for name, part in document.items()}
    return document
