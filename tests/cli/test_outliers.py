import io
import json

import numpy as np
import polars as pl
from support import run_cli


def test_outliers_then_predict(tmp_path):
    pl.DataFrame({"x": [*np.random.default_rng(0).normal(size=120), 50]}).write_csv(tmp_path / "rows.csv")
    ran = run_cli("outliers", "rows.csv", cwd=tmp_path)
    assert "Row 121" in ran.stdout, ran.stderr
    ran = run_cli("predict", "rows-outliers.model", "rows.csv", "--reasons", 1, cwd=tmp_path)
    last = pl.read_csv(io.StringIO(ran.stdout)).row(-1, named=True)
    assert last["outlier"]
    assert last["reason_1"].startswith("x = 50")

    pl.DataFrame({"x": [0.1, -0.3, 7], "bad": ["no", "no", "yes"]}).write_csv(tmp_path / "checked.csv")
    ran = run_cli("evaluate", "rows-outliers.model", "checked.csv", "--target", "bad", "--json", cwd=tmp_path)
    assert json.loads(ran.stdout)["scores"]["auc"]["value"] == 1, ran.stderr
