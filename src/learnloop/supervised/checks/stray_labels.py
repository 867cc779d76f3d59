"""Numeric labels so far from all others that they must be typing errors or stand-ins for a blank."""

import numpy as np

from learnloop.arrays import Bools, Floats
from learnloop.findings import Finding
from learnloop.wording import counted, listing

_GAP = 100
_FEWEST_OTHER_VALUES = 20


def stray_labels(labels: Floats) -> Bools:
    """Mark the few labels that lie a hundred times as far from the median as any of the rest.

    One such label outweighs the whole table in a squared loss. A long tail has no such gap, and is left alone.

    >>> np.flatnonzero(stray_labels(np.array([*range(50), 1e9]))).tolist()
    [50]
    """
    distance = np.abs(labels - np.median(labels))
    farthest = np.sort(distance)[::-1][: 2 + len(labels) // 200]
    gaps = np.flatnonzero(farthest[:-1] / _GAP > farthest[1:])
    stray = distance >= (farthest[gaps[-1]] if len(gaps) else np.inf)
    return stray if stray.any() and len(np.unique(labels[~stray])) >= _FEWEST_OTHER_VALUES else np.zeros_like(stray)


def stray_finding(target: str, values: Floats) -> Finding:
    rows, examples = counted(len(values), "row"), listing(np.unique(values).tolist(), 3)
    message = (
        f"Set aside {rows} in which {target!r} is {examples}, "
        f"over {_GAP} times as far out as any other value. Mend such values or, if they are real, keep {target!r}."
    )
    return Finding("stray_labels", (target,), message)
