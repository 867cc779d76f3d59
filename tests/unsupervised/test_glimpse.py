"""What clusterings and outlier scores both promise."""

import json
import subprocess
import sys
import zipfile
from functools import cache, partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import learnloop as ll

JOBS = {
    **{
        method: partial(ll.cluster, method=method)
        for method in ("kmeans", "mixture", "valleys", "hierarchical", "density")
    },
    "outliers": ll.outliers,
}
each_job = pytest.mark.parametrize("job", JOBS)


def shoppers(rows=150):
    """Three kinds of row, under names that other tools take for their own or for patterns."""
    rng, kind = np.random.default_rng(0), np.arange(rows) % 3
    return pl.DataFrame(
        {
            "order_id": [f"secret-{index}" for index in range(rows)],
            "group": (10 * kind + rng.normal(size=rows)).round(3),
            "km, total": np.where(np.arange(rows) == 4, np.nan, 8 * (kind == 1) + rng.normal(size=rows)),
            "^a$": np.array(["<script>", "shop", "phone"])[kind],
            "*": (5 * (kind == 2) + rng.normal(size=rows)).round(3),
        }
    )


@cache
def result(job):
    return JOBS[job](shoppers())


@each_job
def test_a_row_gets_one_answer_alone_in_a_batch_and_after_saving(job, tmp_path):
    found, rows = result(job), shoppers()
    whole = found.predict(rows)
    assert found.predict_one(rows.row(4, named=True)) == pytest.approx(whole.row(4, named=True))
    assert found.predict(rows.head(0)).schema == whole.schema
    found.save(tmp_path / "saved.model")
    loaded = ll.load(tmp_path / "saved.model")
    assert_frame_equal(loaded.predict(rows), whole)
    assert str(loaded).startswith(found.headline())
    assert loaded.page().verdict == found.page().verdict


@pytest.mark.parametrize("job", ["mixture", "outliers"])
def test_the_seed_fixes_the_result_and_global_state_is_untouched(job):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_frame_equal(JOBS[job](shoppers()).predict(shoppers()), result(job).predict(shoppers()))
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


@each_job
def test_a_file_holds_rows_only_if_the_result_says_so(job, tmp_path):
    result(job).save(tmp_path / "saved.model")
    with zipfile.ZipFile(tmp_path / "saved.model") as archive:
        assert b"secret" not in b"".join(map(archive.read, archive.namelist()))
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")]
    holds_rows = any(array.ndim == 2 and len(array) > 100 for array in arrays)
    assert holds_rows == any(finding.kind == "holds_rows" for finding in result(job).findings)
    assert holds_rows == (job in ("hierarchical", "density", "outliers"))


@pytest.mark.parametrize("job", ["kmeans", "outliers"])
def test_the_report_has_pictures_and_keeps_cells_as_text(job, tmp_path):
    result(job).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<svg" in page
    assert "<script" not in page


def test_predicting_imports_no_learning_library(tmp_path):
    for job in JOBS:
        result(job).save(tmp_path / f"{job}.model")
    program = (
        "import sys, json, learnloop as ll\n"
        "for path in sys.argv[2:]: ll.load(path).predict_one(json.loads(sys.argv[1]))\n"
        "print(*{'sklearn', 'scipy', 'lightgbm', 'onnx', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    row = json.dumps(shoppers().row(0, named=True) | {"group": 99})
    ran = subprocess.run(
        [sys.executable, "-c", program, row, *tmp_path.glob("*.model")], capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout) == (0, "\n"), ran.stderr
