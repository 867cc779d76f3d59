"""Model families: matrices in, scores out. Each is a recipe to pass to `learn(models=...)`."""

from learnloop.models.boosting import Boosting
from learnloop.models.forest import Forest, Tree
from learnloop.models.generative import LDA, NaiveBayes
from learnloop.models.given import GivenFormula as GivenFormula  # Loading a saved recipe needs the class.
from learnloop.models.linear import Linear
from learnloop.models.multiclass import OneVsOne, OneVsRest
from learnloop.models.neighbours import Neighbours
from learnloop.models.network import Network
from learnloop.models.svm import SVM
from learnloop.models.unlabelled.guessing import ClusterThenLabel, LabelSpreading, RuleLabels, SelfTraining
from learnloop.models.unlabelled.pretraining import Autoencoded, MaskedCells

__all__ = [
    "LDA",
    "SVM",
    "Autoencoded",
    "Boosting",
    "ClusterThenLabel",
    "Forest",
    "LabelSpreading",
    "Linear",
    "MaskedCells",
    "NaiveBayes",
    "Neighbours",
    "Network",
    "OneVsOne",
    "OneVsRest",
    "RuleLabels",
    "SelfTraining",
    "Tree",
]
