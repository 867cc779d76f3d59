"""Preparation steps: recipes to pass to `learn(steps=...)`, or to `apply` to see their result.

Steps run in order, each on what the earlier ones leave. One that names no column takes every column that suits it.
"""

from learnloop.steps.blanks import Drop, DropRows, Impute
from learnloop.steps.codes import Bins, OneHot, Ordinal
from learnloop.steps.derived import Log, Ratio, Sqrt
from learnloop.steps.preview import apply, rank
from learnloop.steps.scales import MinMax, ZScore
from learnloop.steps.selection import Discriminants, PrincipalComponents, Select

__all__ = [
    "Bins",
    "Discriminants",
    "Drop",
    "DropRows",
    "Impute",
    "Log",
    "MinMax",
    "OneHot",
    "Ordinal",
    "PrincipalComponents",
    "Ratio",
    "Select",
    "Sqrt",
    "ZScore",
    "apply",
    "rank",
]
