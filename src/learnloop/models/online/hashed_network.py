"""A network of two hidden layers over hashed features, which learns from one row at a time.

Its weights are one table, with a row for each input, each first-layer unit and each output. A row's step is scaled by
its recent gradients: AdaGrad that forgets, so that the steps never shrink to nothing.
"""

import math
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models.compiled import compiled

# For each network: its first step, the share of past gradients forgotten at each update, its weight decay, and the
# frequency of its first layer's waves. Waves find fine patterns; with none the layer is rectified, for broad ones.
PACES = np.array([[0.1, 1e-4, 1e-6, 0.0], [0.1, 1e-3, 1e-5, 0.6]])
UNITS = 48

_NUMBERS, _LEVELS = 512, 4096  # Rows for inputs. Numbers have their own, where no rare level can disturb them.
_HIDDEN = _NUMBERS + _LEVELS
_OUTPUTS = _HIDDEN + UNITS
_LEAK = 0.1  # A unit with no slope at all could not come back after a drift.
_LARGEST_INPUT = 4.0


def new_layers(networks: int, outputs: int, seed: int) -> Floats:
    layers = np.zeros((networks, _OUTPUTS + outputs, UNITS), dtype=np.float32)
    spreads = np.repeat([1.0, 0.1, UNITS**-0.5], [_NUMBERS, _LEVELS, UNITS])[:, None]
    layers[:, :_OUTPUTS] = spreads * np.random.default_rng(seed).standard_normal((networks, _OUTPUTS, UNITS))
    return layers


def new_units(networks: int) -> Floats:
    """Return room for each layer's values, their slopes, and the gradients that reach them."""
    return np.zeros((networks, 6, UNITS), dtype=np.float32)


@compiled
def _input(hashed: int, place: int, size: float, count: int) -> tuple[int, np.float32]:
    """Return a feature's row, and its size on a scale that does not grow with the number of features."""
    row = place % _NUMBERS if place >= 0 else _NUMBERS + hashed % _LEVELS
    return row, np.float32(min(max(size, -_LARGEST_INPUT), _LARGEST_INPUT) / math.sqrt(count))


@compiled
def forward(
    layers: Floats,
    pace: Floats,
    hashes: Ints,
    places: Ints,
    sizes: Floats,
    count: int,
    outputs: int,
    units: Floats,
    scores: Floats,
) -> None:
    """Fill in the units of both layers, and the scores. The first unit of a layer is the next one's intercept."""
    first, second = units[0], units[1]
    for unit in range(UNITS):
        first[unit] = second[unit] = 0
    for feature in range(count):
        row, size = _input(hashes[feature], places[feature], sizes[feature], count)
        for unit in range(UNITS):
            first[unit] += size * layers[row, unit]
    _activate(first, units[2], np.float32(pace[3]))
    for source in range(UNITS):
        size = first[source]
        for unit in range(UNITS):
            second[unit] += size * layers[_HIDDEN + source, unit]
    _activate(second, units[3], np.float32(0))
    for output in range(outputs):
        total = 0.0
        for unit in range(UNITS):
            total += second[unit] * layers[_OUTPUTS + output, unit]
        scores[output] = total


@compiled
def backward(
    layers: Floats,
    squares: Floats,
    pace: Floats,
    hashes: Ints,
    places: Ints,
    sizes: Floats,
    count: int,
    outputs: int,
    units: Floats,
    errors: Floats,
) -> None:
    """Step towards the label. `units` is as `forward` left it."""
    first, second, to_first, to_second = units[0], units[1], units[4], units[5]
    for unit in range(UNITS):
        to_first[unit] = to_second[unit] = 0
    power = _power(second)
    for output in range(outputs):
        error = np.float32(errors[output])
        for unit in range(UNITS):
            to_second[unit] += error * layers[_OUTPUTS + output, unit]
        _step(layers, squares, pace, _OUTPUTS + output, error, second, power)
    for unit in range(UNITS):
        to_second[unit] *= units[3, unit]
        slope = to_second[unit]
        for source in range(UNITS):
            to_first[source] += slope * layers[_HIDDEN + source, unit]
    for unit in range(UNITS):
        to_first[unit] *= units[2, unit]
    power = _power(to_second)
    for source in range(UNITS):
        _step(layers, squares, pace, _HIDDEN + source, first[source], to_second, power)
    power = _power(to_first)
    for feature in range(count):
        row, size = _input(hashes[feature], places[feature], sizes[feature], count)
        _step(layers, squares, pace, row, size, to_first, power)


@compiled
def _activate(units: Floats, slopes: Floats, frequency: np.float32) -> None:
    for unit in range(UNITS):
        if frequency:  # Arcs of parabolas, which pass for a sine at a fraction of its cost.
            turns = units[unit] * frequency
            phase = turns - np.rint(turns)
            units[unit], slopes[unit] = 8 * phase * (1 - 2 * abs(phase)), 8 * frequency * (1 - 4 * abs(phase))
        else:
            slopes[unit] = 1 if units[unit] > 0 else _LEAK
            units[unit] *= slopes[unit]
    units[0], slopes[0] = 1, 0


@compiled
def _power(vector: Floats) -> float:
    total = 0.0
    for unit in range(UNITS):
        total += vector[unit] * vector[unit]
    return total / UNITS


@compiled
def _step(layers: Floats, squares: Floats, pace: Floats, row: int, size: Any, vector: Floats, power: float) -> None:
    """Move one row along `size * vector`, whose mean square is `size**2 * power`."""
    squares[row] = (1 - pace[1]) * squares[row] + size * size * power + 1e-12
    step, kept = np.float32(pace[0] * size / math.sqrt(squares[row] + 1e-3)), np.float32(1 - pace[2])
    for unit in range(UNITS):
        layers[row, unit] = kept * layers[row, unit] + step * vector[unit]
