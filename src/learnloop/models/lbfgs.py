"""Limited-memory BFGS, a step at a time. Nocedal and Wright, Numerical Optimization, algorithm 7.4.

SciPy's cannot be stepped against a clock, and it works in float64 with bounds, which on the hundreds of thousands
of weights of a text model costs more than the gradient does. A lasso penalty is handled an orthant at a time: Andrew
and Gao (2007), Scalable Training of L1-Regularized Log-Linear Models.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from learnloop.arrays import Floats

_MEMORY = 6
_SUFFICIENT_DECREASE = 1e-4


class Descent:
    """Minimises a convex `loss`, which returns its value and gradient, under one penalty after another.

    `curvature` is a guess at the diagonal of the loss's Hessian. What one descent learns of the Hessian serves the
    next, so a small change of penalty costs a step or two.

    >>> descent = Descent(lambda x: (1 + (x - 3) @ (x - 3) / 2, x - 3), np.zeros(2), np.ones(2))
    >>> *_, lowest = descent.steps(ridge=np.array([0.0, 2.0]))
    >>> lowest.round(2)
    array([3., 1.])
    >>> *_, lowest = descent.steps(ridge=np.zeros(2), lasso=np.array([1.0, 5.0]))
    >>> lowest.round(2)
    array([2., 0.])
    """

    def __init__(self, loss: Callable[[Floats], tuple[float, Floats]], point: Floats, curvature: Floats) -> None:
        self._loss, self._point, self._curvature = loss, point, curvature
        self._value, self._gradient = loss(point)
        self._history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)  # Steps, and the gradient's changes.

    def steps(self, ridge: Floats, lasso: Floats | None = None, tolerance: float = 1e-5) -> Iterator[Floats]:
        """Yield ever lower points of `loss + ridge * point**2 / 2 + lasso * abs(point)`, until they stop improving."""

        def penalty(point: Floats) -> float:
            return float((ridge * point) @ point) / 2 + (0 if lasso is None else float(lasso @ np.abs(point)))

        def penalised(step: Floats, change: Floats) -> tuple[Floats, Floats, float]:
            # Weights that the lasso holds at 0 say nothing of the curvature among the others.
            change = (change if lasso is None else change * (step != 0)) + ridge * step
            return step, change, float(step @ change)

        history = deque((penalised(*each) for each in self._history), maxlen=_MEMORY)
        curvature, value = self._curvature + ridge, self._value + penalty(self._point)
        while True:
            point = self._point
            gradient: Floats = self._gradient + ridge * point
            if lasso is not None:
                gradient = _least_subgradient(point, gradient, lasso)
            direction = _direction(gradient, [each for each in history if each[2] > 0], curvature)
            for attempt in range(12):
                moved = point + 0.3**attempt * direction
                if lasso is not None:
                    moved[(lasso > 0) & (np.sign(moved) != np.sign(np.where(point, point, -gradient)))] = 0
                step, (loss, loss_gradient) = moved - point, self._loss(moved)
                if (gain := value - loss - penalty(moved)) > max(-_SUFFICIENT_DECREASE * float(gradient @ step), 0):
                    break
                if abs(gradient @ step) <= tolerance * abs(value) / 100:  # What is left to gain is lost in rounding.
                    return
            else:
                return
            self._history.append((step, loss_gradient - self._gradient))
            history.append(penalised(*self._history[-1]))
            self._point, self._value, self._gradient, value = moved, loss, loss_gradient, value - gain
            yield moved
            if len(history) > 1 and gain <= tolerance * abs(value):
                return


def _least_subgradient(point: Floats, gradient: Floats, lasso: Floats) -> Floats:
    """Add the lasso's slope. At 0, it cancels as much of the gradient as it can."""
    return gradient + np.where(point, lasso * np.sign(point), -gradient.clip(-lasso, lasso))


def _direction(gradient: Floats, history: list[tuple[Floats, Floats, float]], curvature: Floats) -> Floats:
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
