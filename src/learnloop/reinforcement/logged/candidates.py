"""The models that are blended, chosen by the log's shape alone."""

import numpy as np

from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear, Network
from learnloop.reinforcement.logged.crossfit import Design
from learnloop.reinforcement.logged.families import Heads, Means, WithAction
from learnloop.supervised.recipe import Candidate

_LINEAR = Linear(penalties=(3000.0, 300.0, 40.0, 8.0, 1.5, 0.3, 0.05))
_LINEAR_BY_BATCHES = Network(layers=(), epochs=3, rate=0.02, decay=0.2, batch=1024)
_CORRECTION = Boosting(rate=0.2, leaves=16, rounds=30, leaf_rows=10, column_share=0.9, l2=3)
_FOR_TREES = Encoding()
_FOR_LINEAR = Encoding(smooth=True, ramps=3, tokens=True)
_FOR_NETWORK = Encoding(smooth=True, embeddings=True)
_MOST_BOOSTED_CLASSES = 8
_FEWEST_NETWORK_ROWS = 500
_MANY_ROWS = 20_000  # Of one fit. From here penalties matter little, and larger steps lose little to noise.


def for_rewards(design: Design) -> list[Candidate]:
    actions = len(design.log.names)
    means = Candidate(Means(actions), _FOR_TREES)  # It reads no column, and this encoding is made anyway.
    if not design.featurizer.columns:
        return [means]
    (linear, encoding), network = _linear(design), Candidate(Heads(_network(design), actions), _FOR_NETWORK)
    if design.training_rows < _MANY_ROWS:
        linears = [Candidate(Heads(linear, actions, reach), encoding) for reach in (0.3, 2.0)]
        return [means, trees(design), *linears, *[network] * (len(design.log) >= _FEWEST_NETWORK_ROWS)]
    # Trees alone spend their rounds on what the context does to all actions alike. A network learns that sooner, and
    # it cannot learn so many rows by heart, so a few trees that start from it find what sets the actions apart.
    correction = Candidate(WithAction(_CORRECTION, actions, corrects=True), _FOR_TREES)
    return [Candidate(Heads(linear, actions), encoding), network, correction, means, trees(design)]


def for_actions(design: Design) -> list[Candidate]:
    """Logging rules are often sharp, which suits trees. But boosting grows a tree for each action."""
    linear = Candidate(*_linear(design))
    if len(design.log.names) > _MOST_BOOSTED_CLASSES:
        return [linear, Candidate(_network(design), _FOR_NETWORK)]
    boosting = Boosting(rate=0.35, leaves=8, rounds=60, leaf_rows=10, row_share=1, column_share=1)
    return [linear, Candidate(boosting, _FOR_TREES)]


def trees(design: Design) -> Candidate:
    rows = design.training_rows
    leaves = int(np.clip(rows**0.5 / 4, 6, 60))
    rounds = int(np.clip(6_000_000 // rows, 60, 250))
    rate = max(0.12, 15 / rounds)
    boosting = Boosting(rate=rate, leaves=leaves, rounds=rounds, leaf_rows=10, column_share=0.9, l2=3)
    return Candidate(WithAction(boosting, len(design.log.names)), _FOR_TREES)


def _linear(design: Design) -> tuple[Linear | Network, Encoding]:
    """On many rows, three passes in batches do nearly as well as dozens of whole ones. But they read no words."""
    if design.training_rows < _MANY_ROWS or design.tokens is not None:
        return _LINEAR, _FOR_LINEAR
    return _LINEAR_BY_BATCHES, _FOR_NETWORK


def _network(design: Design) -> Network:
    rows = design.training_rows
    if rows < _MANY_ROWS:
        epochs = min(300_000 // rows, 40)
        return Network(layers=(96, 96), epochs=epochs, rate=0.012, decay=0.2, dropout=0.1, batch=128)
    return Network(layers=(64, 64), epochs=int(np.clip(400_000 // rows, 4, 8)), rate=0.02, decay=0.2, batch=512)
