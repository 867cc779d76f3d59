"""The service's figures for Prometheus. Whichever worker is scraped answers for them all."""

import os
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from learnloop.journal.journal import Tally

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        about = "Time to answer a request."
        self._seconds = Histogram(
            "learnloop_request_seconds", about, ("path", "status"), buckets=_BUCKETS, registry=None
        )

    def observe(self, path: str, status: int, seconds: float) -> None:
        self._seconds.labels(path, status).observe(seconds)

    def text(self, status: dict[str, Any], ever: Tally) -> bytes:
        registry = CollectorRegistry()
        registry.register(_Figures(status, ever))
        if SHARED_FOLDER in os.environ:
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        else:
            registry.register(self._seconds)
        return generate_latest(registry)


class _Figures(Collector):
    def __init__(self, status: dict[str, Any], ever: Tally) -> None:
        self._status, self._ever = status, ever

    def collect(self) -> Iterator[Metric]:
        model, score, drift, actions = (self._status[name] for name in ("model", "score", "drift", "actions"))
        yield CounterMetricFamily("learnloop_predictions", "Rows ever predicted.", self._ever.predictions)
        yield CounterMetricFamily("learnloop_labels", "Labels and corrections ever taken.", self._ever.labels)
        yield _gauge("model_info", "The model in service.", "version", {model["version"]: 1})
        yield GaugeMetricFamily("learnloop_model_refused", "1 if the latest file was refused.", bool(model["refused"]))
        shares = {name: action["recent_share"] for name, action in actions.items()}
        yield _gauge("action_share", "Each action's share of recent rows.", "action", shares)
        if score:
            for which in ("live", "promised"):
                values = {name: estimate["value"] for name, estimate in score[which].items()}
                yield _gauge(f"{which}_score", f"The {which} scores.", "score", values)
            yield GaugeMetricFamily("learnloop_score_alarm", "1 if clearly worse than promised.", score["alarm"])
        if drift:
            yield GaugeMetricFamily("learnloop_drift_alarm", "1 if recent rows have drifted.", drift["alarm"])


def _gauge(name: str, about: str, label: str, values: dict[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"learnloop_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family
