import pandas as pd
import polars as pl
import pytest

import learnloop as ll

HEADER = "state,action,next_state,reward,probability,terminated\n"


@pytest.fixture
def from_text(tmp_path):
    def plan(text, **options):
        (path := tmp_path / "steps.csv").write_text(text)
        return ll.plan(str(path), 0.5, **options)

    return plan


def kinds(plan):
    return [finding.kind for finding in plan.findings]


@pytest.mark.parametrize(
    ("typed", "states"),
    [
        (("10", "2"), (2, 10)),
        (("0.5", "-1"), (-1.0, 0.5)),
        (("007", "7"), ("007", "7")),
        (("1.10", "1.1"), ("1.10", "1.1")),
        (("NA", "None"), ("NA", "None")),
        (("a", "A"), ("a", "A")),
        (("3", "end"), ("3", "end")),
    ],
)
def test_a_file_s_states_come_back_as_given(from_text, typed, states):
    plan = from_text(HEADER + "{0},none,{1},1,1,no\n{1},n/a,{1},0,1,yes\n".format(*typed))
    assert repr(plan.states) == repr(states)
    assert plan.actions == ("none", "n/a")
    assert kinds(plan) == ["lookalike_labels"] * (typed == ("a", "A"))


@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_numbers_among_words_stay_numbers(form):
    steps = [(0, 7, 1, 1), (1, "stop", "end", 1)]
    plan = ll.plan(form([dict(zip(("state", "action", "next_state", "reward"), step, strict=True)) for step in steps]))
    assert (plan.states, plan.act(0), plan.act(1)) == ((0, 1, "end"), 7, "stop")


@pytest.mark.parametrize(("kind", "states"), [("excel", (1, 2)), ("parquet", ("1", "2"))])
def test_a_typed_file_keeps_its_types(kind, states, tmp_path):
    rows = pl.DataFrame({"state": [states[0]], "action": "go", "next_state": [states[1]], "reward": True})
    getattr(rows, f"write_{kind}")(path := tmp_path / ("steps.xlsx" if kind == "excel" else "steps.parquet"))
    assert (ll.plan(path).states, ll.plan(path).value(states[0])) == (states, 1)


def test_a_blank_next_state_does_not_turn_states_into_floats():
    rows = pd.DataFrame({"state": [1, 2], "action": 0, "next_state": [2, None], "reward": 1, "done": [False, True]})
    assert repr(ll.plan(rows).states) == "(1, 2)"


@pytest.mark.parametrize("form", [list, pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize(("start", "end", "action"), [((0, 1), (1, 1), "up"), ("1", "2", -1), (False, True, 0.5)])
def test_states_and_actions_in_memory_keep_their_types(form, start, end, action, tmp_path):
    rows = form([{"state": start, "action": action, "next_state": end, "reward": 3}])
    ll.plan(rows).save(tmp_path / "plan")
    plan = ll.load(tmp_path / "plan")
    assert repr((plan.states, plan.act(start), plan.value(start))) == repr(((start, end), action, 3.0))
    assert plan.policy["value"].to_list() == [3, 0]


def test_a_spreadsheet_s_names_and_formats_are_understood(from_text):
    plan = from_text("From;Action;To;Chance;Reward;Done\na;go;a;25%;1,5 €;\na;go;;75%;0,5 €;TRUE\n")
    assert plan.value("a") == pytest.approx(0.75 / (1 - 0.25 * 0.5))


def test_columns_can_be_named(from_text):
    text = "state,action,after,reward\na,go,a,1\n"
    assert from_text(text, columns={"next_state": "After"}).value("a") == pytest.approx(2)
    with pytest.raises(ll.DataError, match=r"no column 'next_state'.*--column next_state=NAME"):
        from_text(text)
    with pytest.raises(ll.DataError, match="Did you mean 'next_state'"):
        from_text(text, columns={"nextstate": "after"})


def test_rows_with_no_probability_are_observed_steps_and_a_column_that_might_be_one_is_named(from_text):
    plan = from_text("state,action,next_state,reward,odds\na,go,b,0,1\na,go,b,0,1\na,go,b,3,1\n")
    assert plan.value("a") == pytest.approx(1)
    assert kinds(plan) == ["unused_columns", "observed_shares", "no_actions"]


def test_rounded_probabilities_are_scaled(from_text):
    plan = from_text(HEADER + "".join(f"a,go,a,{reward},0.33,no\n" for reward in (0, 1, 2)))
    assert (plan.value("a"), kinds(plan)) == (pytest.approx(2), ["rounded_probabilities"])


def test_a_state_is_never_given_an_action_that_it_lacks(from_text):
    plan = from_text(HEADER + "a,pay,c,-5,1,no\nb,rest,c,0,1,no\nb,pay,c,-2,1,no\n")
    assert plan.policy.rows() == [("a", "pay", -5, None), ("b", "rest", 0, 2), ("c", None, 0, None)]
    with pytest.raises(ll.LearnloopError, match="'c' allows no action"):
        plan.act("c")
    with pytest.raises(ll.LearnloopError, match=r"no state 'd'. Give one of 'a', 'b', 'c'"):
        plan.act("d")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,go,a,1,0.6,no", "'go' in the state 'b' add up to 0.6"),
        ("b,go,a,1,-1,no", "no probability below 0"),
        ("b,go,a,,1,no", "'reward' is not a number in 1 of 2 rows, first in row 2"),
        ("b,go,a,lots,1,no", "'reward' is not a number in 1 of 2 rows"),
        ("b,go,,1,1,no", "'next_state' is empty"),
        ("b,,a,1,1,no", "'action' is empty"),
        ("b,go,a,1,1,maybe", "'terminated' is neither true nor false"),
    ],
)
def test_a_faulty_row_is_refused_by_name(from_text, row, message):
    with pytest.raises(ll.DataError, match=message):
        from_text(f"{HEADER}a,go,a,1,1,no\n{row}\n")


@pytest.mark.parametrize("plain_rows", [1, 300])
def test_probabilities_may_be_fractions_however_few_are(from_text, plain_rows):
    plain = "".join(f"b{row},go,a,0,1,no\n" for row in range(plain_rows))
    plan = from_text(HEADER + "a,go,b0,3,1/3,yes\na,go,b0,6,2 / 3,yes\n" + plain)
    assert (plan.value("a"), plan.findings) == (pytest.approx(5), ())


def test_a_column_of_costs_is_kept_low_unless_it_is_named_as_the_reward(from_text):
    text = "state,action,next_state,Cost\na,dear,a,5\na,cheap,a,1\n"
    assert (from_text(text).act("a"), from_text(text).value("a"), kinds(from_text(text))) == ("cheap", -2, ["costs"])
    assert from_text(text, columns={"reward": "Cost"}).act("a") == "dear"


def test_a_file_is_read_as_told(from_text):
    plan = from_text('state,action,next_state,reward\na,go,a,"1,250"\n', reading=ll.ReadOptions(decimal=","))
    assert plan.value("a") == pytest.approx(2.5)
