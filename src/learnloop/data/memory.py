"""Frames, arrays and Python values as a frame of cells. The caller's data is never changed."""

import datetime as dt
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from learnloop.data.limits import check_width
from learnloop.data.names import distinct_names
from learnloop.data.numbers import spell_float
from learnloop.data.table import Origin
from learnloop.errors import DataError
from learnloop.wording import listing

_SCALARS = (str, bool, int, float, dt.date, dt.time, dt.timedelta)


def from_memory(data: Any, expected: Collection[str] = ()) -> tuple[pl.DataFrame, Origin]:
    """`expected` has the names that a model needs. If there is one, a bare column of values is that column."""
    if _is_one_column(data):
        data = _named(data, expected)
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        check_width(data.width)
        objects = (cells for cells in data.get_columns() if cells.dtype == pl.Object)
        paths = [cells for cells in objects if any(isinstance(cell, os.PathLike) for cell in cells[:100])]
        spelled = [_from_objects(cells.to_list()).alias(cells.name) for cells in paths]
        return data.with_columns(spelled) if spelled else data, Origin()
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        check_width(data.shape[1])
        header = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else name for name in data.columns]
        categorical = [dtype.name == "category" for dtype in data.dtypes]
        return _assemble(header, [_from_pandas(cells) for _, cells in data.items()], categorical)
    if hasattr(data, "__arrow_c_stream__") and (hasattr(data, "schema") or hasattr(data, "columns")):
        return from_memory(pl.DataFrame(data))
    names, columns = _columns(data)
    check_width(len(names))
    return _assemble(names, [_from_sequence(cells) for cells in columns])


def _is_one_column(data: Any) -> bool:
    if isinstance(data, list | tuple | range):
        return isinstance(next((cell for cell in data if cell is not None), None), Real | Decimal)
    return len(getattr(data, "shape", ())) == 1 and not getattr(data.dtype, "names", None)


def _named(cells: Any, expected: Collection[str]) -> Mapping[Any, Any]:
    if expected and hasattr(cells, "iloc") and all(name in cells.index for name in expected):
        return {name: [cell] for name, cell in cells.items()}  # pandas gives a row as a Series too.
    if len(expected) > 1:
        raise DataError(
            f"The data is one column of values, and {listing(expected)} are needed. "
            "Give a table, a 2-D array or a dict for each row."
        )
    own = getattr(cells, "name", None)
    return {next(iter(expected), "value" if own in (None, "") else own): cells}


def _columns(data: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    if isinstance(data, np.ndarray) and data.dtype.names:
        return data.dtype.names, [data[name].ravel() for name in data.dtype.names]
    if isinstance(data, np.ndarray):
        if data.ndim != 2:
            raise DataError(f"The array has shape {data.shape}. Give a 2-D array, with a row for each example.")
        return range(data.shape[1]), list(np.asarray(data).T)
    if isinstance(data, Mapping):
        if all(hasattr(cells, "__len__") and not isinstance(cells, str | Mapping) for cells in data.values()):
            return list(data), list(data.values())
        data = [data]
    if isinstance(data, list | tuple):
        if all(isinstance(row, Mapping) for row in data):
            names = list(dict.fromkeys(name for row in data for name in row))
            check_width(len(names))
            return names, [[row.get(name) for row in data] for name in names]
        if all(isinstance(row, list | tuple | np.ndarray) for row in data) and len(set(map(len, data))) == 1:
            return getattr(data[0], "_fields", range(len(data[0]))), list(zip(*data, strict=True))
        raise DataError("The list's items are not rows of one kind. Give a dict for each row, from names to cells.")
    raise DataError(f"Cannot read a {type(data).__name__}. Give a path, a data frame, an array or a list of dicts.")


def _assemble(
    given: Sequence[Any], columns: list[pl.Series], categorical: Sequence[bool] = ()
) -> tuple[pl.DataFrame, Origin]:
    header = [str(name) for name in given]
    names, findings = distinct_names(header)
    if len(lengths := {len(cells) for cells in columns}) > 1:
        raise DataError(f"The columns have from {min(lengths):,} to {max(lengths):,} cells. Make them equally long.")
    return pl.DataFrame(dict(zip(names, columns, strict=True))), Origin(
        header={name: typed for name, typed in zip(names, header, strict=True) if name != typed},
        types={name: "category" for name, declared in zip(names, categorical, strict=False) if declared},
        findings=tuple(findings),
    )


def _from_pandas(cells: Any) -> pl.Series:
    """Convert a column by way of NumPy, since `polars.from_pandas` needs pyarrow and refuses mixed cells."""
    dtype = cells.dtype
    if dtype.name == "category":
        codes = pl.Series(cells.cat.codes.to_numpy())
        return _from_pandas(dtype.categories.to_series()).gather(codes.set(codes < 0, None))
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(cells.array.__arrow_array__())
    if zone := getattr(dtype, "tz", None):
        moments = _from_sequence(cells.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        return moments.dt.convert_time_zone(getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC")
    if dtype.name.startswith("period"):
        return _from_pandas(cells.dt.to_timestamp())
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_sequence(cells.to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        filled = pl.Series(cells.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)))
        return filled.scatter(np.flatnonzero(cells.isna()), None)
    return _from_objects(cells.to_numpy(object, na_value=None).tolist())


def _from_sequence(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if not isinstance(cells, np.ndarray):
        return _from_pandas(cells) if hasattr(cells, "iloc") else _from_objects(list(cells))
    if cells.dtype.kind in "mM":
        days = cells.dtype == "datetime64[D]"
        return pl.Series(cells if days else cells.astype(f"{cells.dtype.kind}8[us]"))
    if cells.dtype.kind == "f" and cells.dtype != np.float32:
        cells = cells.astype(np.float64, copy=False)
    if cells.dtype.kind in "biuf" and cells.ndim == 1:
        return pl.Series(np.array(cells, dtype=cells.dtype.newbyteorder("=")))
    return _from_objects(cells.tolist())


def plain(cell: Any) -> Any:
    """Return a cell as one of Python's own values, with None for every library's way of saying missing."""
    if isinstance(cell, np.generic):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item() if cell.dtype.kind in "mM" else cell.item()
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, Decimal):
        cell = float(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float) and cell != cell:
        return None
    return cell.to_pydatetime(warn=False) if hasattr(cell, "to_pydatetime") else cell


def _from_objects(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if not (kinds <= {str} or kinds <= {int} or kinds <= {bool}):
        cells = [plain(cell) for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, list | tuple | set | Mapping | np.ndarray) for kind in kinds):
        return pl.Series(cells, dtype=pl.Object)
    if kinds <= {int, float} and float in kinds:
        kinds, cells = {float}, [cell if cell is None or abs(cell) < 1e308 else np.inf for cell in cells]
    zones = {cell.tzinfo for cell in cells if cell} if kinds == {dt.datetime} else ()
    huge = kinds == {int} and any(cell and abs(cell) >= 2**63 for cell in cells)
    if len(kinds) > 1 or not kinds <= set(_SCALARS) or len(zones) > 1 or huge:
        # Mixed cells are typed as a file's are, from their text.
        spelled = (spell_float(cell) if isinstance(cell, float) else cell for cell in cells)
        cells, kinds = [None if cell is None else str(cell) for cell in spelled], {str}
    try:
        return pl.Series(cells, dtype=pl.Float64 if kinds == {float} else pl.String if kinds == {str} else None)
    except UnicodeEncodeError:  # Half of a surrogate pair, as when a message was cut in the middle of an emoji.
        return pl.Series([cell and cell.encode(errors="replace").decode() for cell in cells], dtype=pl.String)
