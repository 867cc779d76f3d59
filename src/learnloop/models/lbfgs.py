"""Limited-memory BFGS, a step at a time. Nocedal and Wright, Numerical Optimization, algorithm 7.4.

SciPy's cannot be stepped against a clock, and it works in float64 with bounds, which on the hundreds of thousands
of weights of a text model costs more than the gradient does.
"""

from collections import deque
from collections.abc import Callable, Iterator

from learnloop.arrays import Floats

_MEMORY = 6
_SUFFICIENT_DECREASE = 1e-4


def descend(
    function: Callable[[Floats], tuple[float, Floats]], point: Floats, curvature: Floats, tolerance: float = 1e-5
) -> Iterator[Floats]:
    """Yield ever lower points of a convex function that returns its value and gradient, until they stop improving.

    `curvature` is a guess at the diagonal of the Hessian.

    >>> import numpy as np
    >>> *_, lowest = descend(lambda x: (1 + (x - 3) @ (x - 3), 2 * (x - 3)), np.zeros(2), np.ones(2))
    >>> lowest.round(3)
    array([3., 3.])
    """
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    value, gradient = function(point)
    while True:
        direction = _direction(gradient, history, curvature)
        slope, length = float(gradient @ direction), 1.0
        for _ in range(12):
            moved = point + length * direction
            new_value, new_gradient = function(moved)
            if new_value < value + _SUFFICIENT_DECREASE * length * slope:
                break
            length *= 0.3
        else:
            return
        step, change = moved - point, new_gradient - gradient
        if (product := float(step @ change)) > 0:
            history.append((step, change, product))
        yield moved
        if len(history) > 1 and value - new_value <= tolerance * abs(value):
            return
        point, value, gradient = moved, new_value, new_gradient


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]], curvature: Floats) -> Floats:
    direction, amounts = -gradient, []
    for step, change, product in reversed(history):
        amounts.append(float(step @ direction) / product)
        direction -= amounts[-1] * change
    direction /= curvature
    if history:
        _, change, product = history[-1]
        direction *= product / float(change @ (change / curvature))
    for (step, change, product), amount in zip(history, reversed(amounts), strict=True):
        direction += (amount - float(change @ direction) / product) * step
    return direction
