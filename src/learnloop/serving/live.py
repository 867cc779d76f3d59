"""The live score and drift of some of the journal's entries, as `/status` gives them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from learnloop.errors import LearnloopError
from learnloop.evaluation.joint import JOINT_SCORES
from learnloop.evaluation.metrics import SCORES
from learnloop.journal.journal import Entry, Journal
from learnloop.serving.deployment import Release
from learnloop.serving.served import Scored, Watched
from learnloop.supervised.drift import FEWEST_ROWS


def live_drift(release: Release, recent: Sequence[Entry], journal: Journal) -> dict[str, Any] | None:
    if not isinstance(release.served, Watched) or len(recent) < FEWEST_ROWS:
        return None
    try:
        found = release.served.drift([entry.inputs for entry in recent], journal)
    except LearnloopError as error:
        return {"alarm": False, "rows": 0, "verdict": f"Drift could not be measured. {error}", "columns": []}
    if found is None:
        return None
    return {
        "alarm": found.alarm,
        "rows": found.rows,
        "verdict": found.verdict(),
        "predictions": asdict(found.predictions),
        "columns": [{name: own for name, own in vars(shift).items() if name != "shares"} for shift in found.columns],
    }


def live_score(release: Release, labelled: list[Entry]) -> dict[str, Any] | None:
    """Judge this version's answers. Until enough of its labels have come, show its forerunners' too, with no alarm."""
    if not isinstance(served := release.served, Scored) or not labelled:
        return None
    # A learner's version changes whenever it is saved.
    own = labelled if release.follower else [entry for entry in labelled if entry.version == release.version]
    labelled = own if len(own) >= FEWEST_ROWS else labelled
    if (live := served.score(labelled)) is None:
        return None
    metric, promised = live.metric, served.promised.scores if served.promised else {}
    now, then, alarm = live.scores[metric], promised.get(metric), False
    if then and min(len(own), live.rows) >= FEWEST_ROWS:
        alarm = now.high < then.low if (SCORES | JOINT_SCORES)[metric].higher_is_better else now.low > then.high
    sets = {"live": live.scores, "promised": promised, "guessing": live.baseline}
    return {
        "metric": metric,
        **asdict(now),
        "alarm": alarm,
        "rows": live.rows,
        "own": len(own) == len(labelled),
        "versions": list(dict.fromkeys(entry.version for entry in reversed(labelled)))[:10],
        **{which: {name: asdict(score) for name, score in scores.items()} for which, scores in sets.items()},
    }
