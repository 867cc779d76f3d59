import json
import zipfile

import polars as pl
import pytest
from kept.makers import HERE, everything
from polars.testing import assert_frame_equal

import learnloop as ll
from learnloop import loading


@pytest.mark.parametrize("name", everything())
def test_a_kept_file_opens_and_gives_its_recorded_results(name):
    _, record = everything()[name]
    now = record(ll.load(HERE / f"{name}.model")).write_csv().encode()
    assert_frame_equal(pl.read_csv(now), pl.read_csv(HERE / f"{name}.csv"), rel_tol=1e-4, abs_tol=1e-6)


def test_a_file_of_each_kind_is_kept():
    manifests = [zipfile.Path(HERE / f"{name}.model", "manifest.json").read_bytes() for name in everything()]
    assert {json.loads(manifest)["kind"] for manifest in manifests} == set(loading._HOMES)
