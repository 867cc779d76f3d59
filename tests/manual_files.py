"""Generated stand-ins for the files that the manual names and does not make."""

from datetime import date, timedelta
from functools import cache
from pathlib import Path

import backbones
import numpy as np
import polars as pl
from letters import letters, mbox
from sales import shops
from sklearn.datasets import load_breast_cancer, load_iris
from support import customers, quick_learn


def write_files(page):
    """Write a page's files into the current folder."""
    for name, content in _FILES.get(page.stem, dict)().items():
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        elif path.suffix == ".model":
            content.save(path)
        elif path.suffix == ".jsonl":
            content.write_ndjson(path)
        elif path.suffix == ".parquet":
            content.write_parquet(path)
        else:
            content.write_csv(path, compression="gzip" if path.suffix == ".gz" else "uncompressed")


def _table(inputs, rows=200, seed=0, **outcomes):
    """Return columns of numbers, and outcomes that follow them: classes from a list, or else numbers about a mean."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, len(inputs.split())))
    table = pl.DataFrame((50 + 10 * numbers).round(1), schema=inputs.split())
    for name, kind in outcomes.items():
        signal = numbers[:, 0] + numbers[:, -1] + rng.normal(0, 1, rows)
        if isinstance(kind, list):
            values = np.array(kind)[signal.argsort().argsort() * len(kind) // rows]
        else:
            values = (kind * (1 + signal / 10)).round(1)
        table = table.with_columns(pl.Series(name, values))
    return table


def _days(rows):
    return pl.Series([date(2024, 1, 1) + timedelta(days=day) for day in range(rows)])


def _churn(rows=200, seed=0, columns=("tenure", "fee", "plan")):
    return customers(rows, seed).select(*columns, "churn")


def _loans():
    tables = (_table("amount income", 400, seed, outcome=["good"] * 3 + ["bad"] * 2) for seed in (0, 1))
    loans, later = (table.with_columns(pl.col("amount") * 100, pl.col("income") * 800) for table in tables)
    return {"loans.csv": loans, "labelled.csv": later, "new.csv": later.drop("outcome")}


def _readme():
    shipped = load_breast_cancer()  # As `learnloop demo` writes it.
    table = pl.DataFrame(shipped.data, schema=list(map(str, shipped.feature_names)))
    table = table.with_columns(diagnosis=shipped.target_names[shipped.target]).sample(fraction=1, shuffle=True, seed=0)
    return _loans() | {"known.csv": table.head(-100)}


def _decisions():
    sales = _table("price visitors", sold=30)
    return _loans() | {"sales.csv": sales, "tomorrow.csv": sales.head().drop("sold")}


def _honesty():
    rides = _table("temp wind", casual=300, registered=900).cast({"casual": int, "registered": int})
    rides = rides.with_columns(pl.col("registered") + 5 * pl.int_range(200), instant=pl.int_range(1, 201))
    return {
        "bike_daily.csv": rides.with_columns(dteday=_days(200), cnt=pl.col("casual") + pl.col("registered")),
        "visits.csv": _churn().with_columns(customer=pl.int_range(200) // 4),
    }


def _reports():
    return {"churn.csv": _churn(), "march.csv": _churn(seed=1), "new.csv": _churn(5, 2).drop("churn")}


def _uncertainty():
    eruptions = _table("duration", waiting=70)
    return {"geyser.csv": eruptions, "new.csv": eruptions.head().drop("waiting")}


def _models():
    shipped = load_iris()
    iris = pl.DataFrame(shipped.data, schema=["sepal_length", "sepal_width", "petal_length", "petal_width"])
    return {
        "iris.csv": iris.with_columns(species=shipped.target_names[shipped.target]),
        "new.csv": iris.head(),
        "mail.csv": _table("phrases links", label=["ham", "spam"]),
    }


def _preparing():
    table = _table("Age Fare Pclass SibSp Parch", Survived=[0, 1], Embarked=["S", "C", "Q"])
    return {"titanic.csv": table.with_columns(Age=pl.when(pl.int_range(200) % 9 > 0).then("Age"))}


def _several_targets():
    buildings = _table("area height", heating=20, cooling=25)
    return {
        "buildings.csv": buildings,
        "new.csv": buildings.head().drop("heating", "cooling"),
        "films.csv": _table("budget minutes", genres=["Comedy", "Comedy|Drama", "Drama"]),
        "new-films.csv": _table("budget minutes", 5),
    }


def _streaming():
    return {
        "elec2.csv.gz": _table("period nswprice nswdemand", **{"class": ["DOWN", "UP"]}),
        "events.jsonl": _table("hour position", clicked=["no", "yes"]),
    }


def _mail():
    ham, spam = letters(False), letters(True)
    return {
        **{f"Maildir/cur/{index}": message for index, message in enumerate(ham)},
        **{f"Maildir/.Junk/cur/{index}": message for index, message in enumerate(spam)},
        **dict.fromkeys(["Maildir/new", "Maildir/tmp", "Maildir/.Junk/new", "Maildir/.Junk/tmp"], Path.mkdir),
        **dict.fromkeys(["inbox.mbox", "good.mbox", "new.mbox", "box.mbox"], mbox(ham)),
        **dict.fromkeys(["junk.mbox", "bad.mbox"], mbox(spam)),
        "message.eml": ham[0],
    }


@cache
def _churn_model():
    return quick_learn(_churn(columns=("tenure", "plan")), "churn")


def _monitoring():
    return {
        "churn.model": _churn_model(),
        "customers.csv": _churn(),
        "labelled.csv": _churn(seed=1),
        "this-week.csv": _churn(seed=2).drop("churn"),
        "churn.model.previous": _churn_model().save,
    }


def _serving():
    costs = b"[costs]\nwait = { no = 0, yes = 10 }\ncall = { no = 8, yes = 0 }\n"
    return {"churn.model": _churn_model(), "costs.toml": costs}


def _scaling():
    everyone = _churn(seed=1).drop("churn")
    return {"churn.model": _churn_model(), "everyone.csv": everyone, "everyone/part-0.parquet": everyone}


def _pretrained():
    from learnloop.features.pretrained.fetching import FOR_PICTURES, FOR_TEXT

    reviews = pl.DataFrame(backbones.reviews(100))
    return {
        FOR_TEXT: backbones.sentence_model,  # A folder of that name is taken before the hub is asked.
        FOR_PICTURES: backbones.picture_model,
        "reviews.csv": reviews,
        "tickets.csv": reviews.select(subject="review"),
        "photos": backbones.photos,
    }


def _few_labels():
    texts = [message.decode().split("\n\n")[1].strip() for spam in (False, True) for message in letters(spam, 100)]
    labels = [label if row % 4 == 0 else None for label in ("ham", "spam") for row in range(100)]
    texts = [text if labels[row] else f"Lunch in room {row}? Ring me when you get in" for row, text in enumerate(texts)]
    return {
        "tickets.csv": pl.DataFrame({"text": texts, "topic": labels}),
        "sms.csv": pl.DataFrame({"text": texts, "label": labels}),
    }


def _baskets():
    rng, items = np.random.default_rng(0), ["bread", "milk", "beer", "cola", "eggs", "jam"]
    lines = "".join(",".join(rng.choice(items, rng.integers(1, 5), replace=False)) + "\n" for _ in range(100))
    return dict.fromkeys(["baskets.txt", "new-baskets.txt"], lines.encode())


def _recommending():
    rng = np.random.default_rng(0)
    ratings = {"userId": np.arange(40).repeat(10), "movieId": rng.integers(0, 30, 400), "timestamp": range(400)}
    return {
        "ratings.csv": pl.DataFrame(ratings | {"rating": rng.integers(1, 6, 400)}),
        "movies.csv": pl.DataFrame({"movieId": range(30), "genres": ["Action|War", "Comedy", "Drama"] * 10}),
    }


def _components():
    return dict.fromkeys(["wine.csv", "new.csv"], _table("alcohol ash hue", grower=["a", "b", "c"]))


def _densities():
    parcels = _table("hours", service=["express", "standard"], kg=3)
    return {"parcels.csv": parcels.with_columns(pl.col("hours") / 2)}


def _language_model():
    reviews = pl.DataFrame(backbones.reviews(100))
    return {"plays.txt": mbox(letters(False)), "reviews.csv": reviews, "new.csv": reviews.head()}


def _planning():
    rows = b"new,run,worn,1,10\nworn,run,worn,1,2\nworn,service,new,1,-5\n"
    return {"machine.csv": b"state,action,next_state,probability,reward\n" + rows}


def _offers():
    log = _table("age", 120, sold=[0, 0, 1]).with_columns(offer=pl.Series(["call", "email"] * 60), chance=0.5)
    return {
        "log.csv": log,
        "results.csv": log.select("age", "sold", action="offer"),
        **dict.fromkeys(["today.csv", "new.csv"], log.select("age")),
    }


_FILES = {
    "README": _readme,
    "bandits": _offers,
    "clustering": lambda: {"customers.csv": _table("orders spend")},
    "components": _components,
    "concepts": lambda: _pretrained() | _recommending() | _offers(),
    "decisions": _decisions,
    "densities": _densities,
    "few-labels": _few_labels,
    "forecasting": lambda: {"sales.csv": shops(2, 70).select("shop", "day", "sold")},
    "honesty": _honesty,
    "language-model": _language_model,
    "mail": _mail,
    "models": _models,
    "monitoring": _monitoring,
    "outliers": lambda: {"orders.csv": _table("items", total=250)},
    "planning": _planning,
    "policies": _offers,
    "preparing": _preparing,
    "pretrained": _pretrained,
    "reading": lambda: {"air.csv": _table("CO NOx", T=18)},
    "recommending": _recommending,
    "reports": _reports,
    "rules": _baskets,
    "scaling": _scaling,
    "serving": _serving,
    "several-targets": _several_targets,
    "streaming": _streaming,
    "uncertainty": _uncertainty,
}
