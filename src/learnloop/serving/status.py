"""How the service is doing, and which rows wait for a label."""

import time
from datetime import UTC, datetime
from typing import Any

from learnloop.journal.journal import Tally
from learnloop.serving.assessing import Assessor
from learnloop.serving.deployment import Deployment
from learnloop.serving.served import Explaining
from learnloop.supervised.drift import FEWEST_ROWS
from learnloop.supervised.updates.rows import selective_labels

_VOLUME_HOURS = 48


class Monitor:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._journal, self.assessor = deployment, deployment.journal, Assessor(deployment)

    async def status(self, *, wait: bool = False) -> dict[str, Any]:
        """This runs in the event loop. A thread would give way to the predictions at each row that it read."""
        assessor = self.assessor
        up_to_date = await assessor.catch_up(fully=wait)
        release, tally, actions = self._deployment.current, self._journal.tally(), self._journal.by_action()
        interface, recent = release.served.interface, assessor.drift.actions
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
            "score": assessor.score.found,
            "drift": assessor.drift.found,
            "assessed": _moment(assessor.time),
            "up_to_date": up_to_date,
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


def _overruns(shares: dict[Any, float], limits: dict[Any, float], rows: int) -> list[str]:
    return [
        f"{name!r} went to {shares[name]:.1%} of the last {rows:,} rows, and its limit is {limit:.1%}. "
        "Price it on rows like today's: export the journal, and serve with that as --reference."
        for name, limit in limits.items()
        if name in shares and rows >= FEWEST_ROWS and shares[name] > 1.1 * limit + 3 * (limit / rows) ** 0.5
    ]


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
