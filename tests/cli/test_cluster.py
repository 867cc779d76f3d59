import io
import json

import numpy as np
import polars as pl
from support import run_cli


def test_cluster_then_predict(tmp_path):
    far = np.arange(90) % 3 == 0
    pl.DataFrame({"x": 10 * far + np.random.default_rng(0).normal(size=90)}).write_csv(tmp_path / "rows.csv")
    ran = run_cli("cluster", "rows.csv", "--batches", "--json", cwd=tmp_path)
    assert [group["rows"] for group in json.loads(ran.stdout)["groups"]] == [60, 30], ran.stderr
    predicted = pl.read_csv(io.StringIO(run_cli("predict", "rows-cluster.model", "rows.csv", cwd=tmp_path).stdout))
    assert predicted["group"].to_list() == far.tolist()
