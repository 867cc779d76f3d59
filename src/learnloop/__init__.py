"""From examples to a model, a prediction and a decision.

Names are imported on first use, so that a command pays only for what it runs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from learnloop import losses as losses
    from learnloop import models as models
    from learnloop import steps as steps
    from learnloop.data.options import ReadOptions as ReadOptions
    from learnloop.data.reading import read as read
    from learnloop.data.reading import read_table as read_table
    from learnloop.data.splits import ByGroup as ByGroup
    from learnloop.data.splits import ByTime as ByTime
    from learnloop.data.splits import Stratified as Stratified
    from learnloop.errors import DataError as DataError
    from learnloop.errors import LearnloopError as LearnloopError
    from learnloop.errors import LearnloopWarning as LearnloopWarning
    from learnloop.errors import ModelFileError as ModelFileError
    from learnloop.estimate import Estimate as Estimate
    from learnloop.findings import Finding as Finding
    from learnloop.forecasting.forecast import forecast as forecast
    from learnloop.forecasting.forecaster import Forecaster as Forecaster
    from learnloop.language.learn import language_model as language_model
    from learnloop.language.model import LanguageModel as LanguageModel
    from learnloop.loading import load as load
    from learnloop.mail.learn import spam_filter as spam_filter
    from learnloop.mail.model import SpamFilter as SpamFilter
    from learnloop.recommending.recommend import recommend as recommend
    from learnloop.recommending.recommender import Recommender as Recommender
    from learnloop.reinforcement import games as games
    from learnloop.reinforcement.agents.agent import agent as agent
    from learnloop.reinforcement.agents.result import Agent as Agent
    from learnloop.reinforcement.bandits.bandit import bandit as bandit
    from learnloop.reinforcement.bandits.learner import Bandit as Bandit
    from learnloop.reinforcement.logged.policy import policy as policy
    from learnloop.reinforcement.logged.result import LoggedPolicy as LoggedPolicy
    from learnloop.reinforcement.planning.plan import plan as plan
    from learnloop.reinforcement.planning.result import Plan as Plan
    from learnloop.scoring import predict_files as predict_files
    from learnloop.streaming.learner import OnlineLearner as OnlineLearner
    from learnloop.streaming.online import online as online
    from learnloop.supervised.inspect import inspect as inspect
    from learnloop.supervised.inspection import Inspection as Inspection
    from learnloop.supervised.labelling.session import Labelling as Labelling
    from learnloop.supervised.labelling.starting import label as label
    from learnloop.supervised.learn import learn as learn
    from learnloop.supervised.model import Model as Model
    from learnloop.supervised.multi_model import MultiModel as MultiModel
    from learnloop.supervised.split import split as split
    from learnloop.unsupervised.anomalies.outliers import outliers as outliers
    from learnloop.unsupervised.anomalies.result import Outliers as Outliers
    from learnloop.unsupervised.baskets.frequent import itemsets as itemsets
    from learnloop.unsupervised.baskets.rule_set import AssociationRules as AssociationRules
    from learnloop.unsupervised.baskets.rules import rules as rules
    from learnloop.unsupervised.clustering.cluster import cluster as cluster
    from learnloop.unsupervised.clustering.result import Clustering as Clustering
    from learnloop.unsupervised.densities.fitting import density as density
    from learnloop.unsupervised.densities.result import Density as Density
    from learnloop.unsupervised.reducing.fitting import reduce as reduce
    from learnloop.unsupervised.reducing.result import Reduction as Reduction

_HOMES = {
    "Agent": "reinforcement.agents.result",
    "AssociationRules": "unsupervised.baskets.rule_set",
    "Bandit": "reinforcement.bandits.learner",
    "ByGroup": "data.splits",
    "ByTime": "data.splits",
    "Clustering": "unsupervised.clustering.result",
    "DataError": "errors",
    "Density": "unsupervised.densities.result",
    "Estimate": "estimate",
    "Finding": "findings",
    "Forecaster": "forecasting.forecaster",
    "Inspection": "supervised.inspection",
    "Labelling": "supervised.labelling.session",
    "LanguageModel": "language.model",
    "LearnloopError": "errors",
    "LearnloopWarning": "errors",
    "LoggedPolicy": "reinforcement.logged.result",
    "Model": "supervised.model",
    "ModelFileError": "errors",
    "MultiModel": "supervised.multi_model",
    "OnlineLearner": "streaming.learner",
    "Outliers": "unsupervised.anomalies.result",
    "Plan": "reinforcement.planning.result",
    "ReadOptions": "data.options",
    "Recommender": "recommending.recommender",
    "Reduction": "unsupervised.reducing.result",
    "SpamFilter": "mail.model",
    "Stratified": "data.splits",
    "agent": "reinforcement.agents.agent",
    "bandit": "reinforcement.bandits.bandit",
    "cluster": "unsupervised.clustering.cluster",
    "density": "unsupervised.densities.fitting",
    "forecast": "forecasting.forecast",
    "inspect": "supervised.inspect",
    "itemsets": "unsupervised.baskets.frequent",
    "label": "supervised.labelling.starting",
    "language_model": "language.learn",
    "learn": "supervised.learn",
    "load": "loading",
    "online": "streaming.online",
    "outliers": "unsupervised.anomalies.outliers",
    "plan": "reinforcement.planning.plan",
    "policy": "reinforcement.logged.policy",
    "predict_files": "scoring",
    "read": "data.reading",
    "read_table": "data.reading",
    "recommend": "recommending.recommend",
    "reduce": "unsupervised.reducing.fitting",
    "rules": "unsupervised.baskets.rules",
    "spam_filter": "mail.learn",
    "split": "supervised.split",
}
_MODULES = {"games": "reinforcement.games", "losses": "losses", "models": "models", "steps": "steps"}

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"learnloop.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"learnloop.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'learnloop' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
