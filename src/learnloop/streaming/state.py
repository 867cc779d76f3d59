"""The arrays that the kernel reads and changes. Their names and shapes are part of the file format."""

from typing import NamedTuple

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.limits import MOST_CLASSES
from learnloop.models.online import hashed_linear, hashed_network
from learnloop.models.online.hashing import COLUMN_SLOTS, MOMENTS
from learnloop.streaming.drift import ALARM, DETECTOR, KEPT_ALARMS

RECENT_ROWS = 2000
NUMBER_WIDTH = 3  # A prediction, and its lower and upper bounds.
# Each of these has two losses: being wrong and log loss, or else absolute and squared error.
PREDICTORS = ("model", "guessing", "last_label")
LOSSES = 2 * len(PREDICTORS)

_GAUGES = np.dtype(
    [
        ("learned", "i8"),
        ("scored", "i8"),
        ("columns", "i8"),
        ("classes", "i8"),  # That have been learned from.
        ("last_label", "f8"),
        ("floor", "f8"),  # Of numbers: 0 until a label is negative.
        ("typical_error", "f8"),
        ("reach", "f8"),  # Of an interval, in typical errors.
    ]
)


class State(NamedTuple):
    """An expert is one linear model or one network. The prediction is their mean, weighted by `trust`."""

    gauges: Array
    columns: Array
    label: Array  # The moments of a numeric target.
    counts: Floats  # Of each class.
    weights: Floats
    linear_paces: Floats
    layers: Floats
    squares: Floats
    network_paces: Floats
    trust: Floats
    noise: Floats  # Each expert's mean squared error on a standardised number.
    total_losses: Floats
    # Rings of the latest scored rows.
    recent_losses: Floats
    recent_labels: Floats
    recent_answers: Floats
    detector: Array
    alarms: Array


class Rows(NamedTuple):
    """Hashed cells in CSR form, with a label for each row (NaN if none), and room for what the kernel says of it."""

    starts: Ints
    keys: Ints
    values: Floats
    labels: Floats
    answers: Floats  # Each class's probability, or a number and its bounds.
    marks: Floats  # The losses, then how likely each expert made the label.


class Scratch(NamedTuple):
    """Room for the kernel to work on one row. Nothing in it outlasts a call."""

    hashes: Ints
    places: Ints
    sizes: Floats
    views: Floats  # Each expert's prediction,
    doubts: Floats  # the variance of its scores,
    errors: Floats  # and how far it fell short.
    units: Floats


def new_scratch(state: State, cells: int) -> Scratch:
    """A row has an intercept, and at most two features for each of its cells."""
    room, shape = 2 * cells + 1, (len(state.trust), state.recent_answers.shape[1])
    units = hashed_network.new_units(len(state.layers))
    hashes, places = np.zeros((2, room), np.int64)
    views, doubts, errors = np.zeros((3, *shape))
    return Scratch(hashes, places, np.zeros(room, np.float32), views, doubts, errors, units)


def new_state(nonlinear: bool, bits: int, seed: int, width: int = 0) -> State:
    networks = len(hashed_network.PACES) * nonlinear
    experts = hashed_linear.MODELS + networks
    layers = hashed_network.new_layers(networks, MOST_CLASSES, seed)
    gauges = np.zeros(1, _GAUGES)
    gauges["reach"] = 2.06  # The normal distribution's.
    return State(
        gauges=gauges,
        columns=np.zeros(COLUMN_SLOTS, MOMENTS),
        label=np.zeros(1, MOMENTS),
        counts=np.zeros(MOST_CLASSES),
        weights=hashed_linear.new_weights(bits),
        linear_paces=hashed_linear.PACES.copy(),
        layers=layers,
        squares=np.zeros(layers.shape[:2]),
        network_paces=hashed_network.PACES.copy(),
        trust=np.full(experts, 1 / experts),
        noise=np.ones(experts),
        total_losses=np.zeros(LOSSES),
        recent_losses=np.zeros((RECENT_ROWS, LOSSES)),
        recent_labels=np.zeros(RECENT_ROWS),
        recent_answers=np.zeros((RECENT_ROWS, width)),
        detector=np.zeros(1, DETECTOR),
        alarms=np.zeros(KEPT_ALARMS, ALARM),
    )


def new_rows(state: State, starts: Ints, keys: Ints, values: Floats, labels: Floats) -> Rows:
    answers = np.zeros((len(labels), state.recent_answers.shape[1]))
    return Rows(starts, keys, values, labels, answers, np.zeros((len(labels), LOSSES + len(state.trust))))


def no_rows(state: State) -> Rows:
    return new_rows(state, np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))


def joined(first: Rows, second: Rows) -> Rows:
    if not len(first.labels):
        return second
    second = second._replace(starts=second.starts[1:] + first.starts[-1])
    return Rows._make(np.concatenate(pair) for pair in zip(first, second, strict=True))


def last_rows(rows: Rows, count: int) -> Rows:
    row = max(len(rows.labels) - count, 0)
    cell = rows.starts[row]
    parts = (rows.keys[cell:], rows.values[cell:], rows.labels[row:], rows.answers[row:], rows.marks[row:])
    return Rows._make([rows.starts[row:] - cell, *(part.copy() for part in parts)])


def widened(answers: Floats, width: int) -> Floats:
    """Make room for further classes, which were given no chance."""
    return np.pad(answers, ((0, 0), (0, width - answers.shape[1])))
