"""How the service is doing. Scores and drift are of the latest rows, so the journal's size does not slow them."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from learnloop.errors import LearnloopError
from learnloop.evaluation.joint import JOINT_SCORES
from learnloop.evaluation.metrics import SCORES
from learnloop.serving.deployment import Deployment, Release
from learnloop.serving.journal import Entry, Tally
from learnloop.serving.served import Explaining, Scored, Watched
from learnloop.supervised.updates.rows import selective_labels

SCORED_ROWS, RECENT_ROWS = 1000, 500

_FEWEST_ROWS = 30
_PATIENCE_SECONDS = 0.02
_STALE_SHARE = 0.02
_VOLUME_HOURS = 48


@dataclass(frozen=True)
class _Window:
    """What the recent rows showed, when the journal had taken `ever` rows and `held` those that were not pruned."""

    ever: int
    held: int
    drift: dict[str, Any] | None
    actions: Counter[Any]

    def stands_for(self, ever: int, held: int) -> bool:
        """Say whether no row has been pruned since, and too few have come to change the picture."""
        return ever - self.ever == held - self.held <= _STALE_SHARE * self.actions.total()


@dataclass(frozen=True)
class _Assessment:
    """The slow part of the status. `labels` has the counts, ever and held, from which `score` was made."""

    release: Release
    time: float
    labels: tuple[int, int]
    score: dict[str, Any] | None
    window: _Window


class Monitor:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._journal = deployment, deployment.journal
        self._lock, self._pool = threading.Lock(), ThreadPoolExecutor(1)
        self._latest: _Assessment | None = None
        self._coming: Future[None] | None = None
        self._started_at = Tally(0, 0)

    def status(self) -> dict[str, Any]:
        assessed = self._assessment()
        release, tally, actions = self._deployment.current, self._journal.tally(), self._journal.by_action()
        interface, recent = release.served.interface, assessed.window.actions
        shares = {name: recent[name] / max(recent.total(), 1) for name in actions}
        return {
            "model": {
                "version": release.version,
                "kind": release.kind,
                "target": interface.target,
                "classes": interface.classes,
                "explains": isinstance(release.served, Explaining),
                "since": _moment(release.since),
                "refused": self._deployment.refused or None,
            },
            **tally._asdict(),
            "score": assessed.score,
            "drift": assessed.window.drift,
            "assessed": _moment(assessed.time),
            "actions": {
                name: {**counts._asdict(), "recent_share": shares[name], "limit": interface.limits.get(name)}
                for name, counts in actions.items()
            },
            "volume": self._volume(),
            "warnings": [*map(str, selective_labels(actions)), *_overruns(shares, interface.limits, recent.total())],
        }

    def review(self, action: str | None, limit: int) -> dict[str, Any]:
        actions = self._journal.by_action()
        if action is None:
            chosen = next((name for name in actions if "review" in str(name).casefold()), None)
        else:
            chosen = next((name for name in actions if str(name) == action), action or None)
        tally = self._journal.tally() if chosen is None else actions.get(chosen, Tally(0, 0))
        rows = [
            {"id": entry.id, "time": _moment(entry.time), "row": entry.inputs, "answer": entry.answer}
            for entry in self._journal.waiting(limit, chosen)
        ]
        return {"action": chosen, "waiting": tally.predictions - tally.labels, "rows": rows}

    def _volume(self) -> list[dict[str, Any]]:
        start = (int(time.time()) // 3600 - _VOLUME_HOURS + 1) * 3600
        tallies = self._journal.by_hour(start)
        hours = range(start, start + _VOLUME_HOURS * 3600, 3600)
        return [{"hour": _moment(hour), **tallies.get(hour, Tally(0, 0))._asdict()} for hour in hours]

    def _assessment(self) -> _Assessment:
        """Return one that is up to date. While rows pour in none can be, so then the last is as good as waiting."""
        serials = self._journal.serials()
        with self._lock:
            if self._coming is None or self._coming.done():
                self._coming, self._started_at = self._pool.submit(self._assess), serials
            coming, current = self._coming, self._started_at == serials
        wait([coming], _PATIENCE_SECONDS)
        if self._latest is None or self._journal.serials() == serials:
            (coming if current else self._pool.submit(self._assess)).result()
        assert self._latest is not None
        return self._latest

    def _assess(self) -> None:
        release, journal, last = self._deployment.current, self._journal, self._latest
        serials, tally = journal.serials(), journal.tally()
        if last and last.release is not release:
            last = None
        labels = (serials.labels, tally.labels)
        if last and last.labels == labels:
            score = last.score
        else:
            score = _score(release, journal.latest(SCORED_ROWS, labelled=True))
        if last and last.window.stands_for(serials.predictions, tally.predictions):
            window = last.window
        else:
            recent = journal.latest(RECENT_ROWS)
            actions = Counter(entry.answer.get("action") for entry in recent)
            window = _Window(serials.predictions, tally.predictions, self._drift(release, recent), actions)
        self._latest = _Assessment(release, time.time(), labels, score, window)

    def _drift(self, release: Release, recent: Sequence[Entry]) -> dict[str, Any] | None:
        if not isinstance(release.served, Watched) or len(recent) < _FEWEST_ROWS:
            return None
        try:
            found = release.served.drift([entry.inputs for entry in recent], self._journal)
        except LearnloopError as error:
            return {"alarm": False, "rows": 0, "verdict": f"Drift could not be measured. {error}", "columns": []}
        if found is None:
            return None
        return {
            "alarm": found.alarm,
            "rows": found.rows,
            "verdict": found.verdict(),
            "predictions": asdict(found.predictions),
            "columns": [
                {name: own for name, own in vars(shift).items() if name != "shares"} for shift in found.columns
            ],
        }


def _score(release: Release, labelled: list[Entry]) -> dict[str, Any] | None:
    """Judge this version's answers. Until enough of its labels have come, judge its forerunners' too."""
    if not isinstance(served := release.served, Scored) or not labelled:
        return None
    own = [entry for entry in labelled if entry.version == release.version]
    labelled = own if len(own) >= _FEWEST_ROWS and not release.follower else labelled
    if (live := served.score(labelled)) is None:
        return None
    metric, promised = live.metric, served.promised.scores if served.promised else {}
    now, then, alarm = live.scores[metric], promised.get(metric), False
    if then and live.rows >= _FEWEST_ROWS:
        alarm = now.high < then.low if (SCORES | JOINT_SCORES)[metric].higher_is_better else now.low > then.high
    sets = {"live": live.scores, "promised": promised, "guessing": live.baseline}
    return {
        "metric": metric,
        **asdict(now),
        "alarm": alarm,
        "rows": live.rows,
        "versions": list(dict.fromkeys(entry.version for entry in reversed(labelled)))[:10],
        **{which: {name: asdict(score) for name, score in scores.items()} for which, scores in sets.items()},
    }


def _overruns(shares: dict[Any, float], limits: dict[Any, float], rows: int) -> list[str]:
    return [
        f"{name!r} went to {shares[name]:.1%} of the last {rows:,} rows, and its limit is {limit:.1%}. "
        "Price it on rows like today's: export the journal, and serve with that as --reference."
        for name, limit in limits.items()
        if name in shares and rows >= _FEWEST_ROWS and shares[name] > 1.1 * limit + 3 * (limit / rows) ** 0.5
    ]


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
