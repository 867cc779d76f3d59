"""Typing a table's columns together, so that those which show the file's locale settle those which do not."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl

from learnloop.data.amounts import fake_missing, may_be_dates, rescaled
from learnloop.data.columns import Column
from learnloop.data.conforming import conform
from learnloop.data.dates import parse_moment
from learnloop.data.inference import PLURALS, examples, infer
from learnloop.data.names import find_name, match_names, series_name
from learnloop.data.numbers import parse_number
from learnloop.data.options import SEPARATOR_NAMES
from learnloop.data.parsing import Typed
from learnloop.data.pictures import located
from learnloop.data.table import Origin, Table
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.wording import did_you_mean, listing

_FEWEST_ROWS_FOR_THREADS = 20_000
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def type_afresh(cells: pl.DataFrame, origin: Origin) -> Table:
    """Type every column from its cells."""
    if not cells.width:
        raise DataError("The data is empty. Give a table with a column for each input and a row for each example.")
    options, given = origin.options, _by_name(cells)
    types = {**origin.types, **{find_name(name, given): kind for name, kind in options.types.items()}}
    blanks = [
        Column(name, "category", options.decimal or origin.decimal or ".", missing=words)
        for name, words in _missing_words(origin, given).items()
    ]

    def read(blank: Column) -> Typed:
        return infer(given[blank.name], blank, options, types.get(blank.name))

    first = _each(read, blanks, cells.height)
    shown = _agreed([one.column.decimal for one in first if one.proved and one.column.kind == "number"])
    doubts = "".join(one.doubt or "" for one in first if one.column.kind == "number")
    habit = "," if origin.separator == ";" and doubts and "." not in doubts else "."
    decimal = options.decimal or origin.decimal or shown or habit
    proved_order = _agreed([one.column.date_order for one in first if one.proved and one.column.kind == "datetime"])
    order = proved_order or ("dmy" if decimal == "," or origin.separator == ";" else None)

    typed = []
    for blank, one in zip(blanks, first, strict=True):
        if one.doubt and (decimal != blank.decimal if one.column.kind == "number" else order):
            one = read(replace(blank, decimal=decimal, date_order=order))
        elif not one.proved:
            one = replace(one, column=replace(one.column, decimal=decimal))
        typed.append(one)

    findings = list(_format(origin, typed))
    for one in typed:
        if one.column.kind == "number" and one.doubt and "." in one.doubt:
            unsure = one.column.decimal == "," or (not shown and origin.separator == ";")
        else:
            unsure = not (shown if one.column.kind == "number" else proved_order)
        findings += _about_cells(one, unsure)
    return _table(typed, cells, replace(origin, decimal=decimal), [*findings, *_about_table(typed)])


def type_only(cells: pl.DataFrame, origin: Origin, names: Sequence[str]) -> Table:
    """Type some columns from their cells, under whichever of the user's options concern them."""
    chosen = pl.DataFrame({name: cells.get_column(name) for name in names})
    return type_afresh(chosen, about_only(origin, cells.columns, names))


def about_only(origin: Origin, columns: Sequence[str], names: Sequence[str]) -> Origin:
    """Return the origin without what it says of the columns other than `names`."""
    options = origin.options
    types = {**origin.types, **{find_name(name, columns): kind for name, kind in options.types.items()}}
    words = [(name and find_name(name, columns), word) for name, word in options.missing_words]
    missing = [(name, word) if name else word for name, word in words if name in (None, *names)]
    own = {name: kind for name, kind in types.items() if name in names}
    return replace(origin, types={}, options=replace(options, types=own, missing=missing))


def type_like(cells: pl.DataFrame, origin: Origin, like: Sequence[Column]) -> Table:
    """Type just the columns of `like`, as they were typed before unless the cells are plainly in another locale."""
    options, given = origin.options, _by_name(cells)
    if not given and not cells.height:
        given = {column.name: pl.Series("cell", dtype=pl.String) for column in like}
    own = match_names([column.name for column in like], given)
    if absent := [column.name for column in like if column.name not in own]:
        spare = [name for name in given if name not in own.values()]
        hint = f" {did_you_mean(absent[0], spare)}".rstrip()
        raise DataError(
            f"The data lacks {listing(absent)}, which the model needs.{hint} Add or rename the column, even if blank."
        )
    for name in options.types:
        find_name(name, given)
    words = _missing_words(origin, given)

    def read(column: Column) -> Typed:
        name = own[column.name]
        return conform(given[name], replace(column, missing=(*column.missing, *words[name])), options)

    first = _each(read, like, cells.height)
    proved = [(was, one.column) for was, one in zip(like, first, strict=True) if one.proved]
    decimal = _agreed([now.decimal for was, now in proved if now.decimal != was.decimal])
    order = _agreed([now.date_order for was, now in proved if now.date_order != was.date_order])

    typed, findings = [], []
    for was, one in zip(like, first, strict=True):
        if one.doubt and (decimal or order):
            one = read(replace(was, decimal=decimal or was.decimal, date_order=order or was.date_order))
        if was.kind == "number":
            unsure = one.column.decimal != was.decimal
        else:  # A file in another locale may well have its dates in another order.
            unsure = not order and (was.date_order is None or decimal is not None)
        findings += [*_about_cells(one, unsure), *_against_training(one, was)]
        typed.append(replace(one, column=was, values=located(one.values, origin.paths) if was.pictures else one.values))

    shown = _agreed([now.decimal for _, now in proved if now.kind == "number"])
    habit = _agreed([column.decimal for column in like]) if origin.separator == ";" else None
    return _table(typed, cells, replace(origin, decimal=options.decimal or shown or origin.decimal or habit), findings)


def _by_name(cells: pl.DataFrame) -> dict[str, pl.Series]:
    # Renamed, because polars takes names such as * and ^a$ for patterns.
    return {series.name: series.alias("cell") for series in cells.get_columns()}


def _missing_words(origin: Origin, given: dict[str, pl.Series]) -> dict[str, tuple[str, ...]]:
    words = [(name and find_name(name, given), word.strip()) for name, word in origin.options.missing_words]
    return {name: tuple(word for owner, word in words if owner in (None, name)) for name in given}


def _each(read: Callable[[Column], Typed], columns: Sequence[Column], rows: int) -> list[Typed]:
    if rows < _FEWEST_ROWS_FOR_THREADS:
        return [read(column) for column in columns]
    # A spare thread keeps the cores at work while another waits for the interpreter.
    with ThreadPoolExecutor(pl.thread_pool_size() + 1) as pool:
        return list(pool.map(read, columns))


def _agreed(choices: Sequence[str | None]) -> str | None:
    return choices[0] if len(set(choices)) == 1 else None


def _table(typed: list[Typed], cells: pl.DataFrame, origin: Origin, findings: list[Finding]) -> Table:
    return Table(
        values={one.column.name: one.values.alias(series_name(one.column.name)) for one in typed},
        columns={one.column.name: one.column for one in typed},
        cells=cells,
        findings=(*origin.findings, *findings),
        origin=origin,
    )


def _format(origin: Origin, typed: list[Typed]) -> Iterator[Finding]:
    """Say what was guessed with confidence, unless it is what anyone would assume."""
    options, guesses = origin.options, []
    if origin.separator not in (None, ",") and not options.separator:
        guesses += [f"{name}s between cells" for name, mark in SEPARATOR_NAMES.items() if mark == origin.separator]
    proved = [one.column for one in typed if one.proved]
    if not options.decimal and any(column.kind == "number" and column.decimal == "," for column in proved):
        guesses.append("decimal commas")
    if not options.date_order:
        orders = {column.date_order for column in proved}
        guesses += [f"dates {name}" for order, name in _ORDER_NAMES.items() if order in orders]
    if guesses:
        yield Finding("format", (), f"Read with {', '.join(guesses)}.")


def _about_cells(one: Typed, unsure: bool) -> Iterator[Finding]:
    column, name = one.column, one.column.name
    yield from one.findings
    if one.misfits:
        message = (
            f"{name!r} holds {PLURALS[column.kind]}, but not in {one.misfits.total():,} of {len(one.values):,} rows: "
            f"{examples(one.misfits)}. Those cells were read as missing."
        )
        yield Finding("misfits", (name,), message)
    if one.doubt and unsure and column.kind == "number":
        message = (
            f"In {name!r}, {one.doubt!r} can be read in two ways, and was read as "
            f"{parse_number(one.doubt, column.decimal)}. If that is wrong, set the decimal mark."
        )
        yield Finding("decimal_mark", (name,), message)
    elif one.doubt and unsure and (day := parse_moment(one.doubt, column.date_order or "")):
        message = (
            f"In {name!r}, {one.doubt!r} can be read in more than one way, and was read as {day.day} {day:%B %Y}. "
            "If that is wrong, set the date order to 'dmy', 'mdy' or 'ymd'."
        )
        yield Finding("date_order", (name,), message)


def _about_table(typed: list[Typed]) -> Iterator[Finding]:
    """Yield one finding for each matter, however many columns it concerns."""
    blanked = {one.column.name: words for one in typed if (words := one.blanked - Counter({"": one.blanked[""]}))}
    if blanked:
        words = sum(blanked.values(), Counter())
        message = f"Read {examples(words)} as missing, {_times(words.total())} in {listing(blanked, most=3)}."
        yield Finding("missing_words", tuple(blanked), message)

    codes: dict[float, dict[str, int]] = {}
    for one in typed:
        if one.column.kind == "number" and (found := fake_missing(one.values)):
            codes.setdefault(found[0], {})[one.column.name] = found[1]
    for code, counts in codes.items():
        message = (
            f"{code:.10g} stands apart from the other values, {_times(sum(counts.values()))} in "
            f"{listing(counts, most=3)}. It was read as a number. If it means missing, name it as a missing word."
        )
        yield Finding("fake_missing", tuple(counts), message)

    numbers = (one for one in typed if one.column.kind == "number")
    if days := [one.column.name for one in numbers if may_be_dates(one.values, one.column.name)]:
        message = f"Read {listing(days)} as numbers, but they may be dates. If so, set the type to 'date'."
        yield Finding("day_numbers", tuple(days), message)

    if nested := [one.column.name for one in typed if one.column.kind == "other"]:
        message = f"Set aside {listing(nested)}: the cells are not single values. Make a column of each part to use."
        yield Finding("nested", tuple(nested), message)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def _against_training(one: Typed, was: Column) -> Iterator[Finding]:
    if one.proved and was.date_order not in (None, one.column.date_order):
        order = _ORDER_NAMES[one.column.date_order or ""]
        yield Finding("date_order", (was.name,), f"Dates in {was.name!r} were read {order}, unlike those in training.")
    if one.values.count() or not (one.misfits or one.findings):  # Or those have said why it is blank.
        yield from unlike_training(one.values, was)


def unlike_training(values: pl.Series, was: Column) -> Iterator[Finding]:
    """Notice what no one cell shows: that a column has filled up, gone blank or changed its unit."""
    name, rows, filled = was.name, len(values), values.count()
    if was.blank_share == 1:
        if filled:
            message = f"{name!r} was empty in training, so its {filled:,} filled cells have no effect. Learn again."
            yield Finding("newly_filled", (name,), message)
    elif not filled and rows > 1 and was.blank_share**rows < 0.01:
        message = f"{name!r} is blank in all {rows:,} rows, but was {1 - was.blank_share:.0%} filled in training."
        yield Finding("blank_column", (name,), message)
    elif was.kind == "number":
        yield from rescaled(values, was)
