"""The models that are blended, chosen by the log's shape alone."""

import numpy as np

from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear, Network
from learnloop.reinforcement.logged.crossfit import Design
from learnloop.reinforcement.logged.families import Heads, Means, WithAction
from learnloop.supervised.recipe import Candidate

_LINEAR = Linear(penalties=(3000.0, 300.0, 40.0, 8.0, 1.5, 0.3, 0.05))
_FOR_LINEAR = Encoding(smooth=True, ramps=3, tokens=True)
_FOR_NETWORK = Encoding(smooth=True, embeddings=True)
_MOST_BOOSTED_CLASSES = 8
_FEWEST_NETWORK_ROWS = 500


def for_rewards(design: Design) -> list[Candidate]:
    actions = len(design.log.names)
    candidates = [Candidate(Means(actions), Encoding(plain=True))]
    if design.featurizer.columns:
        candidates += [Candidate(Heads(_LINEAR, actions, reach), _FOR_LINEAR) for reach in (0.3, 2.0)]
        candidates += [trees(design)]
        if len(design.log) >= _FEWEST_NETWORK_ROWS:
            candidates += [Candidate(Heads(_network(design), actions), _FOR_NETWORK)]
    return candidates


def for_actions(design: Design) -> list[Candidate]:
    """Logging rules are often sharp, which suits trees. But boosting grows a tree for each action."""
    if len(design.log.names) > _MOST_BOOSTED_CLASSES:
        return [Candidate(_LINEAR, _FOR_LINEAR), Candidate(_network(design), _FOR_NETWORK)]
    boosting = Boosting(rate=0.2, leaves=8, rounds=150, leaf_rows=10, column_share=1)
    return [Candidate(_LINEAR, _FOR_LINEAR), Candidate(boosting, Encoding())]


def trees(design: Design) -> Candidate:
    leaves = int(np.clip(len(design.log) ** 0.5 / 5, 6, 40))
    boosting = Boosting(rate=0.12, leaves=leaves, rounds=250, leaf_rows=10, column_share=0.9, l2=3)
    return Candidate(WithAction(boosting, len(design.log.names)), Encoding())


def _network(design: Design) -> Network:
    rows = min(len(design.log), design.budget.training_rows)
    epochs = int(np.clip(600_000 // rows, 8, 40))
    return Network(
        layers=(96, 96), epochs=epochs, rate=0.012, decay=0.2, dropout=0.1, batch=128 if rows < 20_000 else 256
    )
