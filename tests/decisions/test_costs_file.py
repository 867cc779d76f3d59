import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import customers, only, quick_learn

import learnloop as ll

ROWS = customers(40, seed=1).with_columns(amount=pl.int_range(40) * 10)
FILE = """
[costs]
call = { yes = "-0.6 * amount", no = 8 }
leave = { yes = 0, no = 0 }
review = -1  # whatever the truth

[limits]
review = "10%"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_and_a_dict_of_its_shape_decide_alike(models, tmp_path, encoding):
    (tmp_path / "costs.toml").write_text(FILE, encoding=encoding)
    costs = {"call": {"yes": "-0.6 * amount", "no": 8}, "leave": 0, "review": -1}
    from_file = models["churn"].decide(ROWS, tmp_path / "costs.toml")
    assert_frame_equal(from_file, models["churn"].decide(ROWS, {"costs": costs, "limits": {"review": 4}}))
    assert_frame_equal(from_file, models["churn"].decide(ROWS, {**costs, "limits": {"review": 0.1}}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{ yes = 0", "{ yse = 0", r"costs\.toml, costs\.leave names 'yse'.*Did you mean 'yes'"),
        (", no = 8", "", r"costs\.call has no cost for 'no'"),
        ("no = 8", "no = 8, NO = 1", r"costs\.call gives the label 'no' twice"),
        ("amount", "amonut", r"costs\.call\.yes reads the column 'amonut'.*Did you mean 'amount'"),
        ("amount", "fee", r"costs\.call\.yes.* blank in row \d+.*'fee'.*COALESCE\(fee, 0\)"),
        ("amount", "1 / amount", r"costs\.call\.yes.* infinite in row 1\."),
        ("amount", "plan", r"costs\.call\.yes.*'plan' does not hold numbers"),
        ("amount", "LENGTH(churn)", "'churn', the target"),
        ("no = 8", "no = nan", r"costs\.call\.no is nan"),
        ("no = 8", "no = true", r"costs\.call\.no is True"),
        ("no = 8", 'no = ""', r"costs\.call\.no"),
        ("no = 8", "no.1 = 8", "full stop in quotes"),
        ('"10%"', "10%", "not valid TOML.*line 8"),
        ('"10%"', '"110%"', r"limits\.review is '110%'"),
        ('"10%"', "-1", r"limits\.review is -1"),
        ('"10%"', "2.5", r"limits\.review is 2\.5"),
        ('"10%"', '"1,000"', r"limits\.review is '1,000'"),
        ('review = "', 'reveiw = "', "'reveiw'.*Did you mean 'review'"),
        ("[limits]", "[limit]", "'limit' is not a section. Did you mean 'limits'"),
        ("[costs]", "[cost]", "'cost' is not a section. Did you mean 'costs'"),
        ("[limits]", "[limits]\ncall = 5\nleave = 5", r"room for 14 of the 40 rows \(call 5, leave 5, review 4\)"),
        (FILE, "", "fewer than two actions"),
        (FILE, "[costs]\ntoo_many = 1\ntoo_few = 2", "task set to 'regression'"),
    ],
)
def test_a_mistake_is_named_with_its_place(models, tmp_path, old, new, message):
    (tmp_path / "costs.toml").write_text(FILE.replace(old, new))
    with pytest.raises(ll.LearnloopError, match=message):
        models["churn"].decide(
            ROWS.with_columns(fee=pl.when(pl.col("amount") != 50).then("fee")), tmp_path / "costs.toml"
        )


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ("absent.toml", "Cannot read absent.toml"),
        ([1, 2], "path of a costs file, or a dict"),
        ({"costs": {"too_many": 1}}, "too_many and too_few"),
        ({"too_many": 1, "too_few": "amount - 15"}, r"costs\.too_few is -15 in row 1"),
        ({"too_many": 1, "too_few": 1, "limits": {"too_few": 3}}, "Remove it"),
    ],
)
def test_mistakes_in_the_costs_of_a_quantity(models, costs, message):
    with pytest.raises(ll.LearnloopError, match=message):
        models["spend"].decide(ROWS, costs)


@pytest.mark.parametrize(("labels", "keys"), [((False, True), ("false", "true")), ((-1, 1), ("-1", "1"))])
def test_labels_may_be_named_in_their_own_type_or_as_text(labels, keys):
    table = only(customers(200), "churn").with_columns(pl.col("churn").replace_strict(["no", "yes"], labels))
    model = quick_learn(table, "churn")
    for no, yes in (labels, keys):
        decided = model.decide(table, {"act": {yes: 0, no: 1}, "post": {no: 0, yes: 1}})
        np.testing.assert_array_equal(decided["action"] == "act", decided["prediction"] == labels[1])
