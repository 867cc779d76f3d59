"""Weka's attribute-relation file format."""

import re
from dataclasses import replace

import polars as pl

from learnloop.data.content import Content
from learnloop.data.memory import from_memory
from learnloop.data.table import Origin
from learnloop.errors import DataError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_VALUE = re.compile(rf"(?:^|[,\t])[ ]*((?:\d+ +)?(?:{_QUOTED})|[^,\t]*)")
_TYPES = {"numeric": "number", "real": "number", "integer": "number"}


def is_arff(content: Content) -> bool:
    return re.match(rb"(?i)(?:\s*+%[^\n]*+)*+\s*@relation\s", content) is not None


def read_arff(text: str) -> tuple[pl.DataFrame, Origin]:
    """Read the dense or the sparse form. Nominal attributes are categories, even if their values are digits."""
    names, types = [], []
    zeros: list[str] = []  # What each attribute is where a sparse row leaves it out.
    rows: list[list[str | None]] | None = None
    for number, line in enumerate(map(str.strip, re.split(r"\r\n|[\r\n]", text)), start=1):
        if not line or line.startswith("%"):
            continue
        if rows is not None:
            rows.append(_row(line, zeros, number))
        elif attribute := _ATTRIBUTE.match(line):
            nominal = attribute[2].startswith("{")
            names.append(_unquoted(attribute[1]))
            types.append("category" if nominal else _TYPES.get(re.split(r"\W", attribute[2].lower())[0]))
            zeros.append(_VALUE.findall(attribute[2].strip("{} "))[0] if nominal else "0")
        elif line.lower().startswith("@data"):
            rows = []
    if rows is None or not names:
        raise DataError("It lacks the @attribute or @data lines of an ARFF file. Check that the file is whole.")
    if len(set(names)) < len(names):
        raise DataError("Two of its attributes have the same name. Rename one.")
    cells, origin = from_memory({name: [row[index] for row in rows] for index, name in enumerate(names)})
    declared = {name: kind for name, kind in zip(cells.columns, types, strict=True) if kind}
    return cells, replace(origin, untyped=True, decimal=".", types=declared)


def _row(line: str, zeros: list[str], number: int) -> list[str | None]:
    if line.startswith("{"):
        values = list(zeros)
        for pair in filter(None, _VALUE.findall(line.strip("{} "))):
            index, _, value = pair.partition(" ")
            if not index.isdecimal() or int(index) >= len(values):
                raise DataError(f"Line {number:,} has a value for {index!r}, which is no attribute. Mend that line.")
            values[int(index)] = value
    elif len(values := _VALUE.findall(re.sub(r",\s*\t|\t\s*,", ",", line))) != len(zeros):
        raise DataError(f"Line {number:,} has {len(values)} values for {len(zeros)} attributes. Mend that line.")
    return [None if value.strip() == "?" else _unquoted(value.strip()) for value in values]


def _unquoted(value: str) -> str:
    if not re.fullmatch(_QUOTED, value):
        return value
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t", "r": "\r"}.get(match[1], match[1]), value[1:-1])
