"""What the service asks of a model. Beyond `Served`, each ability is optional."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from learnloop.data.columns import Column
from learnloop.data.summaries import ColumnSummary
from learnloop.estimate import Estimate
from learnloop.findings import Finding
from learnloop.journal.journal import Entry, Journal
from learnloop.serving.following import Follower
from learnloop.supervised.drift import Drift

Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Interface:
    """What callers need to know: it makes the OpenAPI schema and the page's form."""

    target: str  # What a label is of.
    columns: tuple[Column, ...]
    required: bool = True  # Whether a row must have every column.
    classes: tuple[Any, ...] = ()
    summaries: tuple[ColumnSummary, ...] = ()
    further: tuple[str, ...] = ()  # Columns that only the costs read.
    limits: dict[Any, float] = field(default_factory=dict)  # The most that each action's share of the rows should be.


class Answers(NamedTuple):
    """The journal takes each row's `action` and `propensity` from these names, where they are given."""

    rows: list[Row]
    findings: tuple[Finding, ...] = ()


class Served(Protocol):
    """Its methods may be called from several threads at once. A caller's mistake raises a LearnloopError."""

    @property
    def interface(self) -> Interface: ...

    def answer(self, rows: Sequence[Row]) -> Answers: ...

    def label(self, given: Any, new_classes: bool) -> Any:
        """Return a label or reward as the journal should keep it: one JSON value for all ways of writing it."""


@runtime_checkable
class Explaining(Protocol):
    def explain(self, rows: Sequence[Row], reasons: int) -> list[Row]: ...


class Scores(Protocol):
    @property
    def metric(self) -> str: ...

    @property
    def scores(self) -> dict[str, Estimate]: ...

    @property
    def baseline(self) -> dict[str, Estimate]: ...

    @property
    def rows(self) -> int: ...


@runtime_checkable
class Scored(Protocol):
    @property
    def promised(self) -> Scores | None:
        """How it did on held-out rows."""

    def score(self, labelled: Sequence[Entry]) -> Scores | None:
        """Judge the answers as they were given, before the labels were known."""


@runtime_checkable
class Watched(Protocol):
    def drift(self, recent: Sequence[Row], journal: Journal) -> Drift | None: ...


@runtime_checkable
class Learning(Protocol):
    @property
    def follower(self) -> Follower: ...
