"""Reading a log and choosing its context, which needs no model."""

import numpy as np
import polars as pl
import pytest
from logs import offers, savings
from numpy.testing import assert_allclose

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.reinforcement.logged.context import find_context
from learnloop.reinforcement.logged.log import Roles, read_log

LOG = offers(900, chances=lambda rows: np.where(rows["age"].to_numpy()[:, None] > 40, [0.7, 0.2, 0.1], [0, 0.5, 0.5]))
ROW, NOISE = pl.int_range(pl.len()), np.random.default_rng(0).normal(size=900)


def read(data, blank_reward=None, **roles):
    table = as_table(data)
    return read_log(table, Roles("action", "reward", **roles).found_in(table), 1.0, blank_reward)


def kinds(holder):
    return [finding.kind for finding in holder.findings]


def names(context):
    return [column.name for column in context.columns]


def test_what_the_logging_rule_went_by_stays_in_the_context():
    context = find_context(read(LOG), (), ())
    assert (names(context), kinds(context)) == (["age", "plan"], [])


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        ((ROW + 5000).alias("request_id"), "identifier"),
        (pl.from_epoch(1_700_000_000 + ROW * 600).alias("timestamp"), "clock"),
        (pl.col("action").replace_strict({"call": 5.0, "email": 0.1, "none": 0.0}).alias("cost"), "leak"),
        (((pl.col("action") == "call") * 3 + pl.Series(NOISE)).alias("minutes"), "leak"),
        ((pl.col("reward") * (50 + pl.Series(NOISE))).alias("revenue"), "leak"),
        (pl.col("reward").replace_strict({0: "lost", 1: "won"}).alias("status"), "leak"),
        (pl.Series("balance_after", NOISE), "leak"),
    ],
)
def test_ids_clocks_and_later_columns_are_left_out_unless_kept(column, kind):
    log = read(data := LOG.with_columns(column))
    context = find_context(log, (), ())
    assert (names(context), kinds(context)) == (["age", "plan"], [kind])
    assert names(find_context(log, (), data.columns[-1:])) == ["age", "plan", data.columns[-1]]


def test_a_copy_of_the_reward_is_left_out_even_if_nothing_else_predicts():
    assert not find_context(read(LOG.drop("age", "plan").with_columns(won=pl.col("reward") == 1)), (), ()).columns


def test_the_time_stays_when_it_may_be_what_actions_were_chosen_by():
    log = read(LOG.drop("propensity").with_columns(timestamp=pl.from_epoch(1_700_000_000 + ROW * 600)))
    assert "timestamp" in names(find_context(log, (), ()))


@pytest.mark.parametrize("ignore", [(), ("customer_id",)])
def test_a_customers_rows_are_one_unit(ignore):
    context = find_context(read(LOG.with_columns(customer_id=ROW % 100)), ignore, ())
    assert (names(context), context.units.tolist()) == (["age", "plan"], list(range(100)) * 9)


def test_rows_logged_twice_count_once_but_equal_rows_with_no_id_all_count():
    assert len(read(pl.concat([LOG, LOG[:200]]))) == 900
    assert len(read(LOG.with_columns(pl.col("age") // 10))) == 900


@pytest.mark.parametrize("written", [pl.col("propensity") * 100, pl.format("{}%", pl.col("propensity") * 100)])
def test_percentages_are_read_as_probabilities(written):
    assert_allclose(read(LOG.with_columns(propensity=written)).propensities, LOG["propensity"])


@pytest.mark.parametrize("cell", [None, 0.0, -0.2, 1.5])
def test_a_few_impossible_propensities_are_left_to_be_estimated(cell):
    log = read(LOG.with_columns(propensity=pl.when(ROW < 3).then(cell).otherwise("propensity")))
    assert (np.flatnonzero(np.isnan(log.propensities)).tolist(), kinds(log)) == ([0, 1, 2], ["estimated_propensities"])


def test_the_chance_of_one_action_is_not_taken_for_that_of_the_action_taken():
    log = read(offers(900, chances=lambda _: [0.2, 0.8, 0]).with_columns(propensity=0.2))
    assert np.isnan(log.propensities).all()
    assert "far more often" in log.findings[0].message


def test_spellings_of_an_action_are_one_action():
    shouted = pl.when(ROW % 5 == 0).then(pl.col("action").str.to_uppercase() + " ").otherwise("action")
    assert read(LOG.with_columns(action=shouted)).names == ("call", "email", "none")


def test_yes_and_no_are_rewards():
    answers = LOG.with_columns(pl.col("reward").replace_strict({0: "No", 1: "yes"}))
    assert read(answers).rewards.tolist() == LOG["reward"].to_list()


def test_a_blank_reward_is_unknown_unless_the_user_says_what_it_means():
    log = LOG.with_columns(pl.when(ROW >= 100).then("reward").alias("reward"))
    assert (len(read(log)), kinds(read(log))) == (800, ["blank_rewards"])
    assert read(log, blank_reward=0).rewards.sum() == LOG["reward"][100:].sum()


def test_steps_are_put_in_order_and_a_closing_row_adds_its_reward():
    log, roles = savings(30), {"episode": "saver", "step": "month"}
    closing = pl.DataFrame({"saver": range(30), "month": 3, "reward": 10.0})
    found = read(pl.concat([log, closing], how="diagonal_relaxed").sample(fraction=1, shuffle=True, seed=0), **roles)
    assert found.episodes.steps.tolist() == [0, 1, 2] * 30
    assert_allclose(found.rewards, log["reward"] + 10 * (log["month"] // 2))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (LOG, {"action": "acton"}, "Did you mean 'action'"),
        (LOG, {"reward": "action"}, "both the action and the reward"),
        (LOG, {"reward": "plan"}, "column of numbers"),
        (LOG, {"propensity": "plan"}, "from 0 to 1"),
        (LOG, {"action": "age"}, "The limits are 200 actions"),
        (LOG, {"step": "age"}, "Name the episode column"),
        (LOG, {"discount": 0.9}, "Name the episode column"),
        (LOG, {"discount": 2}, "from 0 to 1"),
        (LOG, {"keep": ["reward"]}, "cannot be kept"),
        (LOG, {"group": "plan"}, "only 2 groups"),
        (LOG, {"compare": "fax"}, "never took"),
        (LOG, {"compare": {"call": 0.5, "email": 0.2}}, "sum to 1"),
        (LOG, {"compare": {"logging": "call"}}, "another name"),
        (LOG[:10], {}, "needs 20"),
        (LOG[:0], {}, "no actions"),
        (LOG.with_columns(action=pl.lit("call")), {}, "only one action"),
        (LOG[:100].with_columns(action=ROW // 2).drop("propensity"), {}, "was taken 10 times"),
        (LOG.with_columns(reward=0), {}, "0 in every row"),
        (LOG.with_columns(pl.col("reward").replace(0, None)), {}, "set blank_reward to 0"),
        (LOG.with_columns(propensity=1 / pl.col("propensity")), {}, "For weights, give one over each"),
        (LOG.with_columns(propensity=0), {}, "is 0 in row 1"),
        (savings(30).with_columns(month=0), {"episode": "saver", "step": "month"}, "Rows 1 and 2 have the same"),
    ],
)
def test_a_mistake_is_explained(data, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.policy(data, **options)


@pytest.mark.parametrize(("name", "used"), [("prob", False), ("action_probability", False), ("churn_prob", True)])
def test_a_propensity_under_another_name_is_not_context(name, used):
    context = find_context(read(LOG.rename({"propensity": name})), (), ())
    assert (name in [column.name for column in context.columns], "suspect" in kinds(context)) == (used, not used)
