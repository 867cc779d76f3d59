"""The spam filter beside bogofilter, which must be on the PATH.

python benchmarks/mail.py ranking [DATA_FOLDER] [--half 1]   errors on later mail and on unseen senders; SMS accuracy
python benchmarks/mail.py speed [DATA_FOLDER]                a cold start, and scoring in bulk
python benchmarks/mail.py intact [DATA_FOLDER]               whether every message comes through unchanged

The filter's settings were chosen on half 0 of the mail and of the SMS set, so `--half 1` uses only what they never saw.
"""

import argparse
import email
import email.utils
import gzip
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import learnloop as ll

LEARNLOOP = [sys.executable, "-m", "learnloop"]


def corpus(data, half=None):
    """Return each message with its envelope, whether it is spam, its arrival, its author, and its list or author."""
    rows = []
    for name in ("ham", "spam"):
        for raw in re.split(rb"(?m)^(?=From )", gzip.decompress((data / "mail" / f"{name}.mbox.gz").read_bytes()))[1:]:
            if half in (None, zlib.crc32(raw) % 2):
                rows.append((raw, name == "spam", *provenance(email.message_from_bytes(raw))))
    return pl.DataFrame(rows, ["raw", "spam", "arrived", "author", "group"], orient="row")


def provenance(message):
    stamps = [str(message["delivery-date"]), str(message["received"]).rpartition(";")[2], str(message["date"])]
    arrived = email.utils.mktime_tz(next(filter(None, map(email.utils.parsedate_tz, stamps))))
    author = email.utils.parseaddr(str(message["from"]))[1].lower()
    tag = re.match(r"(?i)(?:re: *)*(\[[\w -]+\])", str(message["subject"]))  # Some lists have lost their headers.
    mailing_list = message["list-id"] or message["mailing-list"] or (tag and tag[1])
    return arrived, author, str(mailing_list or author).lower()


def later_splits(mail):
    """Learn from the mail before a moment and score the rest: when 30%, 40% and 50% of it had arrived."""
    moments = [mail["arrived"].quantile(share) for share in (0.3, 0.4, 0.5)]
    return [(mail["arrived"] < moment, mail["arrived"] >= moment) for moment in moments]


def sender_splits(mail, folds=5):
    """Hold out whole lists and senders. No author of a scored message has any message among those learned from."""
    fold, sizes = {}, np.zeros((2, folds))
    groups = mail.group_by("group").agg(pl.len(), pl.col("spam").mean() > 0.5)
    for group, size, spam in groups.sort("len", "group", descending=True).rows():
        fold[group] = int(sizes[int(spam)].argmin())
        sizes[int(spam), fold[group]] += size
    tests = [mail["group"].replace_strict(fold) == number for number in range(folds)]
    return [(~test & ~mail["author"].is_in(mail["author"].filter(test).to_list()), test) for test in tests]


def write_box(path, mail):
    path.write_bytes(b"".join(mail["raw"]))
    return path


def learn_both(mail, folder):
    """Teach bogofilter in `folder`, and return our filter."""
    ham, spam = (write_box(folder / f"{own}.mbox", mail.filter(spam=own)) for own in (False, True))
    for flag, box in (("-n", ham), ("-s", spam)):
        subprocess.run(["bogofilter", "-C", "-d", folder, flag, "-M", "-I", box], check=True)
    return ll.spam_filter(ham=ham, spam=spam)


def bogofilter(folder, box):
    done = subprocess.run(["bogofilter", "-C", "-d", folder, "-M", "-TT", "-I", box], capture_output=True, check=False)
    return [float(line) for line in done.stdout.split()]


def ranking(data, half):
    mail = corpus(data, half)
    for title, splits in (("later mail", later_splits(mail)), ("unseen senders and lists", sender_splits(mail))):
        errors, decided = [], []
        for train, test in splits:
            with tempfile.TemporaryDirectory() as name:
                model, scored = learn_both(mail.filter(train), folder := Path(name)), mail.filter(test)
                ours = model.decide(box := write_box(folder / "test.mbox", scored))
                both = (ours["p_spam"], bogofilter(folder, box))
            errors.append([100 * (1 - roc_auc_score(scored["spam"], scores)) for scores in both])
            decided.append(ours.select("action", spam=scored["spam"]))
        ours, theirs = np.mean(errors, axis=0)
        print(f"{title}: 100 x (1 - AUC) is {ours:.3f}, and bogofilter's {theirs:.3f}; ratio {ours / theirs:.2f}")
        print("  each split:", ", ".join(f"{ours:.3f} / {theirs:.3f}" for ours, theirs in errors))
        for spam in (False, True):
            actions = pl.concat(decided).filter(spam=spam)["action"].value_counts().sort("action")
            print(
                f"  {'spam' if spam else 'ham'}:", ", ".join(f"{count:,} {action}" for action, count in actions.rows())
            )

    sms = pl.read_csv(data / "mail" / "sms.csv.gz")
    hashes = pl.Series([zlib.crc32(text.encode()) for text in sms["text"]])
    model = ll.spam_filter(sms if half is None else sms.filter(hashes % 2 == half))
    print("SMS, in 5 folds with repeated texts kept together: accuracy", model.evaluation.scores["accuracy"].value)


def seconds(command, runs, message=None):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        done = subprocess.run(command, input=message, stdout=subprocess.DEVNULL, check=False)
        times.append(time.perf_counter() - started)
        assert done.returncode in ((0, 1, 2) if command[0] == "bogofilter" else (0,)), command
    return statistics.median(times)


def speed(data, half):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    mail = corpus(data, half)
    with tempfile.TemporaryDirectory() as name:
        learn_both(mail[::2], folder := Path(name)).save(model := folder / "mail.model")
        print(f"mail filter, cold: {seconds([*LEARNLOOP, 'mail', 'filter', model], 5, mail['raw'][1]):.2f} s")
        for copies, runs in ((1, 5), (5, 1)):
            box, count = write_box(folder / "all.mbox", pl.concat([mail] * copies)), copies * len(mail)
            ours = count / seconds([*LEARNLOOP, "predict", model, box], runs)
            theirs = count / seconds(["bogofilter", "-C", "-d", folder, "-M", "-TT", "-I", box], runs)
            print(f"{count:,} messages, with start-up: {ours:,.0f}/s, bogofilter {theirs:,.0f}/s; {ours / theirs:.2f}x")


def intact(data, half):
    mail = corpus(data, half)
    model = ll.spam_filter(ham=list(mail.filter(spam=False)["raw"][::8]), spam=list(mail.filter(spam=True)["raw"][::8]))

    def same(filtered, raw):
        return re.subn(rb"(?m)^X-Learnloop: \w+; p_spam=[\d.]+\r?\n", b"", filtered) == (raw, 1)

    print(f"{sum(same(model.filter(raw), raw) for raw in mail['raw']):,} of {len(mail):,} intact")
    with tempfile.TemporaryDirectory() as name:
        model.save(path := Path(name) / "mail.model")
        first = mail["raw"][0]
        for title, raw in (
            ("cut", first[:700]),
            ("empty", b""),
            ("50 MB", first + b"a long line of text\n" * 2_500_000),
        ):
            started = time.perf_counter()
            done = subprocess.run([*LEARNLOOP, "mail", "filter", path], input=raw, capture_output=True, check=True)
            print(
                f"{title}: {time.perf_counter() - started:.2f} s, {'intact' if same(done.stdout, raw) else 'CHANGED'}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["ranking", "speed", "intact"])
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--half", type=int, choices=[0, 1])
    given = parser.parse_args()
    {"ranking": ranking, "speed": speed, "intact": intact}[given.what](given.data, given.half)
