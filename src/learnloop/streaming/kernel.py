"""The one loop that predicts, scores and learns, for one row or a million.

Experts are blended by fixed share (Herbster and Warmuth, 1998): each is trusted as far as it has lately made the labels
likely. So a steady stream is left to the careful experts, and a changing one passes to the quick.
"""

import math
from typing import Any

from learnloop.arrays import Floats
from learnloop.models.compiled import compiled
from learnloop.models.online import hashed_linear, hashed_network
from learnloop.models.online.hashed_linear import MODELS
from learnloop.models.online.hashing import featurize, observe, observe_cells, standardise
from learnloop.streaming.drift import watch
from learnloop.streaming.state import LOSSES, RECENT_ROWS, Rows, Scratch, State
from learnloop.uncertainty.errors import COVERAGE

_SHARE = 1e-4  # Of trust, dealt out evenly after each row so that any expert can come back.
_INTERVAL_STEP = 0.03
_LEAST_NOISE = 1e-8


def run(state: State, rows: Rows, scratch: Scratch, of_number: bool, answered: int, delay: int, first_row: int) -> None:
    """Answer each row from `answered` on, and learn from each labelled one once `delay` more have been answered.

    Rows without labels change nothing. `first_row` is the position in the stream of the first of these rows.
    """
    # Numba takes longer to recognise a named tuple than to learn from a row.
    _run(state[:], rows[:], scratch[:], of_number, answered, delay, first_row)


@compiled
def _run(arrays: Any, rows: Any, scratch: Any, of_number: bool, answered: int, delay: int, first_row: int) -> None:
    state = State(*arrays)
    starts, keys, values, labels, answers, marks = rows
    gauges, trust, counts = state.gauges[0], state.trust, state.counts
    hashes, places, sizes, views, doubts, errors, units = scratch

    due, viewed, count = 0, -1, 0
    while answered < len(labels) or due < answered - delay:
        learning = due < answered - delay
        row = due if learning else answered
        due, answered = due + learning, answered + (not learning)
        label = labels[row]
        if learning and math.isnan(label):
            continue
        outputs = 1 if of_number else gauges["classes"]
        lowest = 1 if outputs == 2 else 0  # Of two classes, one score is enough.

        if row != viewed:  # With no delay, the answer's work serves for learning too.
            viewed = row
            count = featurize(state.columns, keys, values, starts[row], starts[row + 1], hashes, places, sizes)
            for output in range(lowest, outputs):
                hashed_linear.score(state.weights, state.linear_paces, hashes, sizes, count, output, views, doubts)
            for net in range(len(units)):
                scores = views[MODELS + net]
                layers, pace = state.layers[net], state.network_paces[net]
                hashed_network.forward(layers, pace, hashes, places, sizes, count, outputs, units[net], scores)
            if not of_number:
                _to_probabilities(views, doubts, counts, lowest, outputs)

        if not learning:
            if of_number:
                _answer_number(gauges, state.label[0], trust, state.noise, views, label, answers[row], marks[row])
            else:
                _answer_class(gauges, counts, trust, views, label, answers[row], marks[row])
            continue

        if not math.isnan(marks[row, 0]):
            shift_trust(trust, marks[row, LOSSES:], delay)
            _record(state, label, answers[row], marks[row])
            if of_number:
                _fit_interval(gauges, label, answers[row])
            watch(state.detector[0], state.alarms, first_row + row, marks[row, 0], of_number)

        wanted = standardise(state.label[0], label) if of_number else 0.0
        for expert in range(len(trust)):
            for output in range(outputs):
                errors[expert, output] = (wanted if of_number else 1.0 * (output == label)) - views[expert, output]
            if of_number:
                share = max(1 / (gauges["learned"] + 10), 0.01)
                state.noise[expert] += share * (errors[expert, 0] ** 2 + _LEAST_NOISE - state.noise[expert])
        for output in range(lowest, outputs):
            for model in range(MODELS):
                curvature = 1.0 if of_number else views[model, output] * (1 - views[model, output])
                step = (errors[model, output], curvature, state.noise[model], doubts[model, output])
                hashed_linear.update(state.weights, state.linear_paces, hashes, sizes, count, output, model, step)
        for net in range(len(units)):
            layers, squares, pace, own = state.layers[net], state.squares[net], state.network_paces[net], units[net]
            hashed_network.backward(
                layers, squares, pace, hashes, places, sizes, count, outputs, own, errors[MODELS + net]
            )

        gauges["columns"] = observe_cells(state.columns, gauges["columns"], keys, values, starts[row], starts[row + 1])
        gauges["learned"] += 1
        gauges["last_label"], viewed = label, -1
        if of_number:
            observe(state.label[0], label)
            gauges["floor"] = -math.inf if label < 0 else gauges["floor"]
        else:
            counts[int(label)] += 1
            gauges["classes"] = max(outputs, int(label) + 1)


@compiled
def _to_probabilities(views: Floats, doubts: Floats, counts: Floats, lowest: int, classes: int) -> None:
    """Scores tilt the classes' shares so far, so a new class starts as a rare one. Doubtful ones tilt them less."""
    for expert in range(len(views)):
        highest, total = -math.inf, 0.0
        for output in range(classes):
            if expert < MODELS:  # MacKay's (1992) approximation to the mean of a sigmoid.
                moderated = views[expert, output] / math.sqrt(1 + math.pi / 8 * doubts[expert, output])
                views[expert, output] = moderated if output >= lowest else 0.0
            highest = max(highest, views[expert, output])
        for output in range(classes):
            gap = max(views[expert, output] - highest, -25.0)
            views[expert, output] = (counts[output] + 0.5) * (math.exp(gap) if gap else 1.0)
            total += views[expert, output]
        for output in range(classes):
            views[expert, output] /= total


@compiled
def _answer_class(
    gauges: Any, counts: Floats, trust: Floats, views: Floats, label: float, answer: Floats, marks: Floats
) -> None:
    """Marks are given now, so that they judge what was known now, and take effect when the label is due."""
    classes, unmet = gauges["classes"], 1 / (gauges["learned"] + len(answer))  # Laplace's rule of succession.
    likeliest = commonest = 0
    for output in range(len(answer)):
        answer[output] = unmet
        if output < classes:
            blend = 0.0
            for expert in range(len(trust)):
                blend += trust[expert] * views[expert, output]
            answer[output] = min(blend, 1.0) * (1 - unmet * (len(answer) - classes))
            likeliest = output if answer[output] > answer[likeliest] else likeliest
            commonest = output if counts[output] > counts[commonest] else commonest
    if math.isnan(label) or not classes:
        marks[0] = math.nan
        return
    truth = int(label)
    marks[0], marks[1] = likeliest != truth, -math.log(answer[truth])
    marks[2], marks[3] = commonest != truth, -math.log((counts[truth] + 1) * unmet)
    marks[4], marks[5] = gauges["last_label"] != label, math.nan
    for expert in range(len(trust)):
        marks[LOSSES + expert] = views[expert, truth] if truth < classes else 1.0


@compiled
def _answer_number(
    gauges: Any, moments: Any, trust: Floats, noise: Floats, views: Floats, label: float, answer: Floats, marks: Floats
) -> None:
    blend = spread = 0.0
    for expert in range(len(trust)):
        blend += trust[expert] * views[expert, 0]
        spread += trust[expert] * noise[expert]
    predicted = max(moments["mean"] + blend * math.sqrt(moments["variance"]), gauges["floor"])
    margin = gauges["reach"] * gauges["typical_error"]
    answer[0], answer[1], answer[2] = predicted, max(predicted - margin, gauges["floor"]), predicted + margin
    if math.isnan(label) or not gauges["learned"]:
        marks[0] = math.nan
        return
    for index, said in enumerate((predicted, moments["mean"], gauges["last_label"])):
        marks[2 * index], marks[2 * index + 1] = abs(label - said), (label - said) ** 2
    for expert in range(len(trust)):
        # Student's t, under which one wild label cannot decide whom to trust.
        error = standardise(moments, label) - views[expert, 0]
        marks[LOSSES + expert] = 1 / (1 + error * error / (5 * spread)) ** 3


@compiled
def shift_trust(trust: Floats, likelihoods: Floats, delay: int) -> None:
    """Trust each expert as far as it made the label likely. A late label says less about who is best now."""
    heed, total = 1 / math.sqrt(1 + delay), 0.0
    for expert in range(len(trust)):
        trust[expert] *= likelihoods[expert] ** heed if delay else likelihoods[expert]
        total += trust[expert]
    for expert in range(len(trust)):
        trust[expert] = (1 - _SHARE * heed) * trust[expert] / total + _SHARE * heed / len(trust)


@compiled
def _record(state: State, label: float, answer: Floats, marks: Floats) -> None:
    place = state.gauges[0]["scored"] % RECENT_ROWS
    state.gauges[0]["scored"] += 1
    state.recent_labels[place] = label
    for output in range(len(answer)):
        state.recent_answers[place, output] = answer[output]
    for loss in range(LOSSES):
        state.total_losses[loss] += marks[loss]
        state.recent_losses[place, loss] = marks[loss]


@compiled
def _fit_interval(gauges: Any, label: float, answer: Floats) -> None:
    """Widen after a miss and narrow after a hit, which holds the coverage whatever the errors' distribution.

    Gibbs and Candès (2021), Adaptive conformal inference under distribution shift.
    """
    missed = not answer[1] <= label <= answer[2]
    gauges["reach"] = min(max(gauges["reach"] * math.exp(_INTERVAL_STEP * (missed - 1 + COVERAGE)), 0.5), 10.0)
    error, typical = abs(label - answer[0]), gauges["typical_error"]
    error = min(error, 20 * typical) if typical else error
    gauges["typical_error"] += max(1 / gauges["scored"], 0.02) * (error - typical)
