"""What benchmarks/serving.py measures against: an empty FastAPI route, and AutoGluon behind FastAPI.

python benchmarks/serving_peers.py empty
python benchmarks/serving_peers.py autogluon FOLDER TABLE TARGET SECONDS
"""

import socket
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Response

app = FastAPI()


def empty():
    @app.post("/predict")
    async def predict():
        return Response(b"{}", media_type="application/json")


def autogluon(folder, table, target, seconds):
    import pandas as pd
    from autogluon.tabular import TabularPredictor

    if not Path(folder).exists():
        TabularPredictor(target, path=folder, verbosity=0).fit(pd.read_csv(table), time_limit=float(seconds))
    predictor = TabularPredictor.load(folder)
    predictor.persist()  # Or it would read its models from the disk for every request.

    @app.post("/predict")
    async def predict(body: dict):  # With no journal, and no hop to a thread.
        return {"predictions": predictor.predict_proba(pd.DataFrame(body["rows"])).to_dict("records")}


if __name__ == "__main__":
    {"empty": empty, "autogluon": autogluon}[sys.argv[1]](*sys.argv[2:])
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
