import io

import numpy as np
import polars as pl
import pytest

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.data.target import find_target


def target_of(data, name="y", task=None):
    return find_target(as_table(io.StringIO(data) if isinstance(data, str) else data), name, task)[0]


@pytest.mark.parametrize(
    "labels",
    [(False, True), (-1, 1), (0, 1), (1.0, 2.0), ("0", "1"), ("False", "True"), ("NA", "None"), ("01", "02")],
    ids=str,
)
def test_labels_keep_their_type_and_spelling(labels):
    table = as_table({"y": list(labels) * 5})
    target = find_target(table, "y", None)[0]
    assert list(map(repr, target.classes)) == list(map(repr, labels))
    assert target.encode(table.values["y"]).tolist() == [0, 1] * 5


def test_labels_in_a_text_file_are_typed_like_its_other_cells():
    assert repr(target_of("y\n" + "1.0\n2.0\n" * 5).classes) == "(1.0, 2.0)"
    assert repr(target_of("y\n" + "-1\n1\n" * 5).classes) == "(-1, 1)"


def test_spellings_of_a_label_are_one_class_and_blanks_are_none():
    table = as_table({"y": ["Yes", "yes", "Yes", "yes ", "Yes", "No", " ", None]})
    target = find_target(table, "y", None)[0]
    assert target.classes == ("No", "Yes")
    np.testing.assert_array_equal(target.encode(table.values["y"]), [1, 1, 1, 1, 1, 0, np.nan, np.nan])


def test_unknown_classes_share_the_index_after_the_last():
    target, later = target_of({"y": ["a", "b"]}), pl.Series(["A", "c", "c", "C", None, "d"])
    np.testing.assert_array_equal(target.encode(later), [0, 2, 2, 2, np.nan, 2])


def test_a_name_is_found_whatever_its_case_and_padding():
    assert target_of({"Churn ": ["a", "b"]}, "churn").name == "Churn "
    with pytest.raises(ll.DataError, match="Did you mean 'Churn '"):
        target_of({"Churn ": ["a", "b"]}, "chrun")


def test_a_repeated_name_is_refused_only_as_the_target():
    assert target_of("a,a,y\n1,2,u\n3,4,v\n").name == "y"
    with pytest.raises(ll.DataError, match="2 columns named 'a'"):
        target_of("a,a,y\n1,2,u\n3,4,v\n", "a")


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["a", "A"], "only"),
        ([None, " "], "no labels"),
        ([f"c{index}" for index in range(1001)], "limit is 1,000"),
        ([[1], [2]], "lists"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused(labels, words):
    with pytest.raises(ll.DataError, match=words):
        target_of({"y": labels})
