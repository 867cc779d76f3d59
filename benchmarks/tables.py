"""Measure learnloop and its peers with the yardstick, and print the tables of docs/performance.md.

    python benchmarks/tables.py run learnloop --seconds 15 --out results.csv [--data FOLDER]
    python benchmarks/tables.py run autogluon --seconds 60 --out results.csv --python .peers/bin/python
    python benchmarks/tables.py show results.csv [--data FOLDER]

`benchmarks/install_peers.sh` makes the peers' environment. Run nothing else meanwhile.
"""

import argparse
import contextlib
import subprocess
import sys
from pathlib import Path

import polars as pl

SHARED = Path(__file__).parents[2] / "shared"
PATIENCE = 200  # Seconds after which a peer is taken to have given no result.


def run(args):
    command = [args.python, SHARED / "yardstick" / "tables.py", "run", args.learner, "--seconds", args.seconds]
    for table in pl.read_csv(args.data / "index.csv")["name"]:
        # A process for each table, so that every fit pays for its imports and a failure loses only one result.
        with contextlib.suppress(subprocess.TimeoutExpired):
            options = ["--out", args.out, "--data", args.data, "--only", table]
            subprocess.run(list(map(str, command + options)), timeout=PATIENCE, check=False)


def geometric_mean(column):
    return pl.col(column).log().mean().exp().round(3)


def show(args):
    results = pl.concat(pl.read_csv(path, schema_overrides={"loss": pl.Float64}) for path in args.results)
    results = results.unique(["learner", "table"], keep="last", maintain_order=True)
    results = results.filter(pl.col("table").is_in(pl.read_csv(args.data / "index.csv")["name"].to_list()))
    is_ours = pl.col("learner").str.starts_with("learnloop")
    ours, peers = results.filter(is_ours), results.filter(~is_ours)
    best = peers.sort("loss").unique("table", keep="first").with_columns(learner=pl.lit("best on each table"))
    pairs = ours.join(pl.concat([peers, best]), on="table", suffix="_peer")
    ratios = pairs.select(
        "learner",
        "table",
        peer="learner_peer",
        loss=pl.col("loss") / pl.col("loss_peer"),
        batch_speedup=pl.col("rows_per_s") / pl.col("rows_per_s_peer"),
        one_row_speedup=pl.col("one_row_ms_peer") / pl.col("one_row_ms"),
        size=pl.col("size_mb") / pl.col("size_mb_peer"),
    )
    summary = ratios.group_by("learner", "peer").agg(
        *map(geometric_mean, ["loss", "batch_speedup", "one_row_speedup", "size"]),
        tables=pl.len(),
        wins=(pl.col("loss") < 1).sum(),
        worst_loss=pl.col("loss").max().round(3),
        least_one_row_speedup=pl.col("one_row_speedup").min().round(1),
    )
    medians = results.group_by("learner").agg(
        pl.col("one_row_ms", "rows_per_s", "size_mb").median(), slowest_fit=pl.col("fit_s").max()
    )
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200):
        pl.Config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape()
        losses = results.pivot("learner", index="table", values="loss")
        print(losses, summary.sort("learner", "peer"), medians.sort("learner"), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    runner, shower = commands.add_parser("run"), commands.add_parser("show")
    runner.add_argument("learner")
    runner.add_argument("--seconds", required=True)
    runner.add_argument("--out", required=True)
    runner.add_argument("--python", default=sys.executable)
    shower.add_argument("results", nargs="+")
    for command, function in ((runner, run), (shower, show)):
        command.add_argument("--data", type=Path, default=SHARED / "data" / "tables")
        command.set_defaults(command=function)
    arguments = parser.parse_args()
    arguments.command(arguments)
