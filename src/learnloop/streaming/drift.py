"""Noticing that mistakes have become more frequent: Page's CUSUM test, on whether each prediction missed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from learnloop.arrays import Array
from learnloop.models.compiled import compiled

DETECTOR = np.dtype(
    [
        ("alarms", "i8"),
        ("rows", "f8"),  # Since the last alarm.
        ("miss_rate", "f8"),
        ("usual_error", "f8"),
        ("evidence", "f8"),  # The log likelihood ratio of the run of rows that best suggests a change.
        ("run_start", "i8"),
        ("run_rows", "f8"),
        ("run_error", "f8"),
        ("error_before", "f8"),
    ]
)
ALARM = np.dtype([("row", "i8"), ("since", "i8"), ("before", "f8"), ("after", "f8")])
KEPT_ALARMS = 1000

_ODDS = 4.0  # The rise in the odds of a miss that is looked for.
_THRESHOLD = 12.0  # With a known, steady miss rate, false alarms come over exp(12) = 160,000 rows apart on average.
_SETTLING_ROWS = 100
_MEMORY = 1000


@dataclass(frozen=True)
class DriftAlarm:
    """An alarm at `row` of the stream, counted from 0, about a change that began near row `since`.

    `before` and `after` are the error rates, or for a number the mean absolute errors, on either side of that change.
    """

    row: int
    since: int
    before: float
    after: float


@compiled
def watch(detector: Any, alarms: Array, row: int, error: float, of_number: bool) -> bool:
    """Take in a prediction's error, and say whether it raised an alarm. A number misses by twice the usual error."""
    missed = error > 2 * detector["usual_error"] if of_number else error > 0
    if detector["evidence"] == 0:
        detector["run_start"], detector["error_before"] = row, detector["usual_error"]
        detector["run_rows"] = detector["run_error"] = 0.0
    detector["run_rows"] += 1
    detector["run_error"] += error
    if detector["rows"] >= _SETTLING_ROWS:
        gained = missed * math.log(_ODDS) - math.log(1 + (_ODDS - 1) * detector["miss_rate"])
        detector["evidence"] = max(detector["evidence"] + gained, 0.0)
    detector["rows"] += 1
    share = 1 / min(detector["rows"], _MEMORY)
    detector["miss_rate"] += share * (missed - detector["miss_rate"])
    detector["usual_error"] += share * (error - detector["usual_error"])
    if detector["evidence"] < _THRESHOLD:
        return False
    alarm = alarms[detector["alarms"] % len(alarms)]
    alarm["row"], alarm["since"] = row, detector["run_start"]
    alarm["before"], alarm["after"] = detector["error_before"], detector["run_error"] / detector["run_rows"]
    detector["alarms"] += 1
    detector["rows"] = detector["evidence"] = 0.0
    return True
