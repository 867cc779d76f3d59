"""Recommending, beside `implicit` and popularity.

python benchmarks/recommending.py [accuracy] [latency] [scale] [--data FOLDER]

accuracy: NDCG@10 on the ratings with each user's latest fifth held out, and the ranking of films with no history.
latency: the time of one user's list. scale: time and peak memory for ten million interactions over 100,000 items.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import learnloop as ll

COLUMNS = {"user": "userId", "item": "movieId", "rating": "rating", "time": "timestamp"}
LEARN = """
import sys, time, learnloop as ll
start = time.perf_counter()
model = ll.recommend(sys.argv[1], "user", "item", rating="rating", time="time", items=sys.argv[2])
model.save(sys.argv[3])
print(model)
peak = int(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
print(f"{time.perf_counter() - start:.0f} s ({time.process_time():.0f} s of CPU), peak {peak * 1024 / 1e9:.2f} GB")
"""


def latest_fifth(ratings):
    ordered = ratings.sort("timestamp", maintain_order=True)
    early = pl.int_range(pl.len()).over("userId") < (pl.len() - pl.len() // 5).over("userId")
    return ordered.filter(early), ordered.filter(~early)


def by_user(frame, user="userId", item="movieId"):
    return dict(frame.group_by(user, maintain_order=True).agg(item).iter_rows())


def ndcg(lists, wanted):
    gains = 1 / np.log2(np.arange(2, 12))
    return np.mean(
        [gains[np.isin(lists[user], items)].sum() / gains[: len(items)].sum() for user, items in wanted.items()]
    )


def peers(train):
    from implicit.als import AlternatingLeastSquares
    from implicit.bpr import BayesianPersonalizedRanking
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    (users, rows), (films, columns) = (np.unique(train[name], return_inverse=True) for name in ("userId", "movieId"))
    for form, values in (("ones", np.ones(len(train))), ("ratings", train["rating"].to_numpy())):
        matrix = csr_matrix((values.astype(np.float32), (rows, columns)))
        for name, peer in (("ALS", AlternatingLeastSquares), ("BPR", BayesianPersonalizedRanking)):
            with threadpool_limits(1, "blas"):
                model = peer(random_state=0)
                model.fit(matrix, show_progress=False)
            top = model.recommend(np.arange(len(users)), matrix, N=10)[0]
            yield f"implicit {name}, on {form}", dict(zip(users, films[top], strict=True))
    popular = films[np.argsort(-np.bincount(columns), kind="stable")]
    yield "popularity", {user: popular[~np.isin(popular, seen)][:10] for user, seen in by_user(train).items()}


def accuracy(folder):
    ratings, films = pl.read_csv(folder / "ratings/ratings.csv.gz"), folder / "ratings/movies.csv.gz"
    train, test = latest_fifth(ratings)
    start = time.process_time()
    model = ll.recommend(train, **COLUMNS, items=films)
    print(f"Learned in {time.process_time() - start:.1f} s of CPU: {model.description}")
    print(f"NDCG@10 {'all held-out':>32}  rated 4 or more")
    wanted = by_user(test), by_user(test.filter(pl.col("rating") >= 4))
    for name, lists in [("learnloop", by_user(model.recommend_all(), "user", "item")), *peers(train)]:
        print(f"  {name:26}" + "".join(f"{ndcg(lists, each):12.4f}" for each in wanted))

    # A tenth of the rated films lose their whole history, and are ranked among themselves.
    new = ratings["movieId"].unique().sort().sample(fraction=0.1, seed=0).to_list()
    is_new = pl.col("movieId").is_in(new)
    model = ll.recommend(ratings.filter(~is_new), **COLUMNS, items=films)
    liked = by_user(ratings.filter(is_new))
    lists = by_user(model.recommend_all(among=new), "user", "item")
    precision = np.mean([np.isin(lists[user], items).mean() for user, items in liked.items()])
    chance = np.mean([len(items) / len(new) for items in liked.values()])
    print(f"Films with no history: precision@10 {precision:.4f}, against {chance:.4f} by chance")


def latency(folder):
    model = ll.recommend(folder / "ratings/ratings.csv.gz", **COLUMNS, items=folder / "ratings/movies.csv.gz")
    times = []
    for user in model.users.labels * 3:
        start = time.perf_counter()
        model.recommend(user)
        times.append(1000 * (time.perf_counter() - start))
    median, slow = np.percentile(times, [50, 99])
    print(f"One user's list, with reasons: median {median:.2f} ms, 99th percentile {slow:.2f} ms")


def scale(_, rows=10_000_000, items=100_000, users=200_000, tastes=200):
    """Users of very unequal activity draw items by a long-tailed popularity, half the time within their own taste.

    Every rating is a like, which takes the most time and memory.
    """
    rng = np.random.default_rng(0)
    activity, appeal = rng.lognormal(0, 1, users), 1 / (np.arange(items) + 300)
    user = rng.choice(users, rows, p=activity / activity.sum())
    item = rng.choice(items, rows, p=appeal / appeal.sum())
    item = np.where(rng.random(rows) < 0.5, item - item % tastes + user % tastes, item)
    table = {"user": user, "item": item, "rating": rng.integers(3, 6, rows), "time": rng.integers(1e9, 2e9, rows)}
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("interactions.csv", "items.csv", "model")]
        pl.DataFrame(table).write_csv(files[0])
        kinds = [f"kind{at % 20}|shelf{at % 7}" for at in range(items)]
        pl.DataFrame({"item": range(items), "kinds": kinds, "price": rng.random(items)}).write_csv(files[1])
        subprocess.run([sys.executable, "-c", LEARN, *files], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, latency, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data)
