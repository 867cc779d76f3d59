"""Opening a saved result, importing only the job that made it."""

import os
from importlib import import_module
from typing import Any

from learnloop.archive.file import read_archive

_HOMES = {
    "Agent": "learnloop.reinforcement.agents.result",
    "AssociationRules": "learnloop.unsupervised.baskets.rule_set",
    "BanditCheckpoint": "learnloop.reinforcement.bandits.checkpoint",
    "Checkpoint": "learnloop.streaming.checkpoint",
    "Clustering": "learnloop.unsupervised.clustering.result",
    "Density": "learnloop.unsupervised.densities.result",
    "Forecaster": "learnloop.forecasting.forecaster",
    "GameEvaluation": "learnloop.reinforcement.games.evaluation",
    "Inspection": "learnloop.supervised.inspection",
    "LanguageModel": "learnloop.language.model",
    "LoggedPolicy": "learnloop.reinforcement.logged.result",
    "Model": "learnloop.supervised.model",
    "MultiModel": "learnloop.supervised.multi_model",
    "Outliers": "learnloop.unsupervised.anomalies.result",
    "Plan": "learnloop.reinforcement.planning.result",
    "PolicyValues": "learnloop.reinforcement.agents.result",
    "Recommender": "learnloop.recommending.recommender",
    "Reduction": "learnloop.unsupervised.reducing.result",
    "SpamFilter": "learnloop.mail.model",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that a result's `save` wrote. No code in the file is run."""
    saved = read_archive(path, kinds=_HOMES, prepare=lambda kind: import_module(_HOMES[kind]))
    return saved.resume() if hasattr(saved, "resume") else saved  # A learner that changes is stored frozen.
