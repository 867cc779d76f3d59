import numpy as np
import pytest
from support import BOOSTING, LINEAR, NETWORK, TARGETS, customers, only

from learnloop.data.reading import as_table
from learnloop.data.splits import Fold
from learnloop.models.lowering import Builder
from learnloop.supervised.preparation import Request, prepare
from learnloop.supervised.recipe import Candidate, Run
from learnloop.supervised.training.bag import Bag, Pipeline, lower_each, stopping_stages
from learnloop.supervised.training.problem import Problem, Task, run_task


def test_a_folds_stopping_stage_ignores_its_own_losses():
    rng = np.random.default_rng(0)
    for _ in range(100):
        curves = [rng.random(rng.integers(1, 9)).tolist() for _ in range(4)]
        changed = [rng.random(rng.integers(1, 9)).tolist(), *curves[1:]]
        assert stopping_stages(curves)[1][0] == stopping_stages(changed)[1][0]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("candidate", [LINEAR, BOOSTING, NETWORK], ids=lambda candidate: candidate.name)
def test_the_lowered_mean_equals_the_mean_of_the_trainers_own_scores(candidate, target):
    table = only(customers(), target)
    # The held-out rows have what training lacks: wild numbers, and levels of their own.
    table[[0, 1, 2, 3], "fee"] = [np.inf, -3e38, 3e38, np.nan]
    table[4, "town"], table[5, "town"] = "elsewhere", None
    problem = Problem.pose(prepare(as_table(table), Request(target, split="random")))
    fold = Fold(train=np.arange(100, 600), held_out=np.arange(100))
    candidate = Candidate(candidate.model, candidate.encoding, log_target=target == "spend")
    fits = [run_task(problem, Task(candidate, fold, seed, np.inf)) for seed in range(2)]
    for stage in (0, -1):
        builder = Builder()
        first, second = lower_each(
            [Pipeline(fit.encoder, fit.models[stage], fit.log_scale, fit.rows) for fit in fits], builder
        )
        lowered = builder.finish((first + second) / 2).run(problem.inputs.feeds())[:100]
        own = np.mean([fit.scores[stage] for fit in fits], axis=0)
        # Adding a constant to every class's logit changes nothing.
        shift = (lowered - own).mean(axis=1, keepdims=True) * (target == "tier")
        np.testing.assert_allclose(lowered - shift, own, atol=2e-5)


@pytest.mark.parametrize(("refit_steps", "shipped"), [((3, 3, 3), 2), ((1,), 1)])
def test_a_refit_that_was_cut_short_is_not_shipped(refit_steps, shipped):
    problem = Problem.pose(prepare(as_table(only(customers(), "spend")), Request("spend", split="random")))
    folds, everything = problem.layout.folds(2, 2, 0), Fold(np.arange(600), np.arange(0))
    tasks = [Task(BOOSTING, fold, 0, np.inf, (3, 3, 3)) for fold in folds]
    fits = [run_task(problem, task) for task in [*tasks, Task(BOOSTING, everything, 0, np.inf, refit_steps)]]
    (pipeline,) = Bag.gather(Run(BOOSTING), folds, fits, 600).pipelines
    assert pipeline.encoder is fits[shipped].encoder
