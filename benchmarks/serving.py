"""The server's speed, and what it keeps through crashes and swaps. `load` and `status` need wrk.

    python benchmarks/serving.py [latency] [load] [status] [kills] [swaps] [limits] [fuzz] [--python .peers/bin/python]

`--keep FOLDER` keeps the models and the large journal for another run. Run nothing else during the first three.
"""

import argparse
import http.client
import itertools
import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import learnloop as ll
from learnloop.journal.journal import Entry, Journal, journal_path

PEERS = Path(__file__).with_name("serving_peers.py")
TABLE, TARGET, SECONDS = "tables/adult.csv.gz", "income", 20
CALLERS = 4


class Server:
    def __init__(self, process, port):
        self.process, self.port, self._own = process, port, threading.local()

    def ask(self, path, body=None):
        if not hasattr(self._own, "connection"):
            self._own.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        content = body and json.dumps(body).encode()
        self._own.connection.request("POST" if body else "GET", path, content, {"Content-Type": "application/json"})
        response = self._own.connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"{path} gave {response.status}: {response.read()}")
        return json.loads(response.read())


@contextmanager
def started(*command):
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (address := re.search(r"http://127.0.0.1:(\d+)", said)):
                said += (line := process.stderr.readline())
                assert line, said
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield Server(process, int(address[1]))
        finally:
            process.terminate()


def served(path, *options):
    return started(sys.executable, "-m", "learnloop", "serve", path, "--port", 0, *options)


class Bench:
    def __init__(self, data, keep, scratch, python):
        self.keep, self.scratch, self.python = keep, scratch, python
        table = ll.read(data / TABLE).sample(fraction=1, shuffle=True, seed=0)
        self.training, fresh = keep / "training.csv", table[-10_000:]
        self.rows, self.labels = fresh.drop(TARGET).to_dicts(), fresh[TARGET].to_list()
        if not (keep / "adult.model").exists():
            table[:-10_000].write_csv(self.training)
            ll.learn(self.training, TARGET, seconds=SECONDS).save(keep / "adult.model")
        self.model = ll.load(keep / "adult.model")

    def copy(self, name):
        return shutil.copy(self.keep / "adult.model", self.scratch / f"{name}.model")

    def wrk(self, server, seconds):
        body = json.dumps({"rows": self.rows[:1]})
        lines = ['wrk.method = "POST"', 'wrk.headers["Content-Type"] = "application/json"', f"wrk.body = [=[{body}]=]"]
        (script := self.scratch / "post.lua").write_text("\n".join(lines))
        options = ["-t1", "-c16", f"-d{seconds}s", "--timeout", "30s", "-s", script]
        said = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{server.port}/predict"], text=True)
        assert not re.search("Non-2xx|Socket errors", said), said
        return float(re.search(r"Requests/sec:\s+(\S+)", said)[1])

    def latency(self):
        def timer(server, rows=1):
            connection = socket.create_connection(("127.0.0.1", server.port))
            head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: "

            def post(row):
                body = json.dumps({"rows": [row] * rows})
                connection.sendall(f"{head}{len(body)}\r\n\r\n{body}".encode())
                answer = connection.recv(1 << 16)
                while not answer.endswith(b"}"):
                    answer += connection.recv(1 << 16)
                assert answer.startswith(b"HTTP/1.1 200"), answer

            return post

        with served(self.copy("latency")) as ours, started(sys.executable, PEERS, "empty") as empty:
            ways = {"predict_one": self.model.predict_one, "empty route": timer(empty), "request": timer(ours)}
            ways["two rows"] = timer(ours, 2)
            times = {name: [] for name in ways}
            for start, name in itertools.product(range(0, 3000, 200), ways):
                times[name] += [timed(ways[name], row) for row in self.rows[start : start + 200]]
        direct, floor, whole, pair = (median(own) for own in times.values())
        print(f"Median ms: request {whole:.3f}, predict_one {direct:.3f}, empty route {floor:.3f}.", end=" ")
        print(f"Added: {whole - direct - floor:.3f}. Two rows: {pair:.3f}.")
        print(f"The request's 99th percentile: {sorted(times['request'])[-30]:.2f}")

    def load(self):
        rates = {}
        for workers in (1, 2):
            with served(self.copy(f"load{workers}"), "--workers", workers) as server:
                self.wrk(server, 3)  # Until every worker has started.
                rates[f"{workers} worker"] = self.wrk(server, 5)
        with started(self.python, PEERS, "autogluon", self.keep / "autogluon", self.training, TARGET, SECONDS) as peer:
            peer.ask("/predict", {"rows": self.rows[:1]})  # Its first answer is slow.
            rates["AutoGluon"] = self.wrk(peer, 5)
        print(f"Requests a second: {rates}. One worker is {rates['1 worker'] / rates['AutoGluon']:.1f} times as fast.")

    def status(self):
        if not (path := self.keep / "million.journal").exists():
            answers = self.model.predict(self.rows).to_dicts()
            with Journal(path, create=True) as journal:
                journal.dedicate(TARGET)
                for batch in range(100):
                    now, ids = time.time() - (100 - batch) * 86_400, [f"{batch}-{n}" for n in range(len(self.rows))]
                    rows = zip(ids, self.rows, answers, strict=True)
                    journal.record([Entry(id, now + 8 * n, "old", *rest) for n, (id, *rest) in enumerate(rows)])
                    journal.label(dict(list(zip(ids, self.labels, strict=True))[::2]))
        with served(self.copy("status"), "--journal", path) as server, ThreadPoolExecutor(1) as pool:

            def status():
                start, fresh = time.perf_counter(), server.ask("/status")["up_to_date"]
                return 1000 * (time.perf_counter() - start), fresh

            def after_news(place):
                answers = server.ask("/predict", {"rows": self.rows[place : place + 50]})["predictions"]
                labels = [{"id": own["id"], "label": self.labels[at]} for at, own in enumerate(answers, place)]
                server.ask("/feedback", {"labels": labels})
                return status()

            times = {"the first": [status()]}
            times["with nothing new"] = [status() for _ in range(20)]
            times["after 50 new rows and labels"] = [after_news(place) for place in range(0, 1000, 50)]
            rows, loading = server.ask("/status")["predictions"], pool.submit(self.wrk, server, 4)
            times["under load"] = [time.sleep(0.2) or status() for _ in range(10)]
            loading.result()
        print(f"/status with {rows:,} rows in {path.stat().st_size / 1e6:,.0f} MB, in ms:")
        for name, own in times.items():
            took, fresh = zip(*own, strict=True)
            print(
                f"  {name}: median {median(took):.1f}, slowest {max(took):.1f}, {sum(fresh)} of {len(own)} up to date"
            )

    def kills(self):
        ll.online(TARGET, classes=self.model.target.classes).save(online := self.scratch / "online.model")
        for path in (self.copy("kills"), online):
            acknowledged, rng = {}, random.Random(0)
            for _ in range(20):
                with served(path) as server, self.calling(server, acknowledged, killed := threading.Event()) as failed:
                    enough = len(acknowledged) + rng.randrange(20, 300)
                    while len(acknowledged) < enough:
                        assert not failed, failed
                        time.sleep(rng.uniform(0, 0.01))
                    killed.set()
                    server.process.kill()
            with served(path) as server:
                labels = server.ask("/status")["labels"]
            with Journal(journal_path(path)) as journal:
                kept = {entry.id: entry.label for batch in journal.batches() for entry in batch}
            lost = sum(id not in kept or label not in (None, kept[id]) for id, label in acknowledged.items())
            learned = f" It learned {ll.load(path).learned:,} of {labels:,} labels." if path == online else ""
            print(f"{Path(path).name}, killed 20 times: {len(acknowledged):,} rows acknowledged, {lost} lost.{learned}")

    def swaps(self):
        path, acknowledged, done = self.copy("swaps"), {}, threading.Event()
        ll.learn(self.training, TARGET, seconds=2).save(other := self.scratch / "other.model")
        with served(path) as server, self.calling(server, acknowledged, done) as failures:
            version = server.ask("/predict", {"rows": []})["model_version"]
            for source in [other, self.keep / "adult.model"] * 50:
                os.replace(shutil.copy(source, self.scratch / "next"), path)
                while version == (version := server.ask("/predict", {"rows": []})["model_version"]):
                    time.sleep(0.01)
            done.set()
        print(f"100 swaps: {len(acknowledged):,} rows predicted and labelled, {len(failures)} requests failed.")

    def limits(self):
        low, high = self.model.target.classes
        for share in (1, 5, 20):
            lines = ["[costs]", f'skip = {{"{low}" = 0, "{high}" = 10}}', f'call = {{"{low}" = 10, "{high}" = 0}}']
            lines += ["review = 0.5", "[limits]", f'review = "{share}%"']
            (costs := self.scratch / "costs.toml").write_text("\n".join(lines))
            with served(self.copy(f"limits{share}"), "--costs", costs) as server:
                answers = server.ask("/predict", {"rows": self.rows})["predictions"]
            print(f"A limit of {share}% gave {Counter(own['action'] for own in answers)['review'] / len(answers):.2%}.")

    def fuzz(self):
        with served(self.copy("fuzz")) as server:
            command = [sys.executable, "-m", "schemathesis.cli", "run", f"http://127.0.0.1:{server.port}/openapi.json"]
            subprocess.run([*command, "--checks", "not_a_server_error"], cwd=self.scratch, check=False)

    @contextmanager
    def calling(self, server, acknowledged, stop):
        """Predict and label from several threads until `stop`. Yield the errors that came before it."""
        failures = []

        def call(caller):
            for place in itertools.cycle(range(caller, len(self.rows), CALLERS)):
                try:
                    [answer] = server.ask("/predict", {"rows": [self.rows[place]]})["predictions"]
                    acknowledged[id := answer["id"]] = None
                    server.ask("/feedback", {"labels": [{"id": id, "label": self.labels[place]}]})
                    acknowledged[id] = self.labels[place]
                except (OSError, http.client.HTTPException, RuntimeError) as error:
                    failures.extend([error] * (not stop.is_set()))
                if stop.is_set():
                    return

        with ThreadPoolExecutor(CALLERS) as pool:
            callers = pool.map(call, range(CALLERS))
            try:
                yield failures
            finally:
                stop.set()
            list(callers)


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    parts = ("latency", "load", "status", "kills", "swaps", "limits", "fuzz")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--python", default=sys.executable, help="One that has AutoGluon, FastAPI and uvicorn.")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    with tempfile.TemporaryDirectory() as scratch:
        (keep := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        bench = Bench(arguments.data, keep, Path(scratch), arguments.python)
        for part in arguments.parts:
            getattr(bench, part)()
