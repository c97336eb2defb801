"""The node's status as Prometheus metrics, over HTTP."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from mvos_stream.core.errors import InputError
from mvos_stream.core.faults import Fault
from mvos_stream.wire.addresses import cause_of
from mvos_stream.wire.states import State

# By field of the status: the metric's kind, name and meaning, and the factor to its unit.
_Table = dict[str, tuple[type[Counter | Gauge], str, str, float]]
_NODE: _Table = {
    "rate": (Gauge, "instants_per_second", "Results a second", 1),
    "latency_ms": (Gauge, "latency_seconds", "Median time from capture to result", 1e-3),
    "segmented": (Counter, "instants", "Instants that gave a result", 1),
    "dropped": (Counter, "dropped_instants", "Instants that the engine had no time for", 1),
    "refused": (Counter, "refused_messages", "Messages that were malformed or wrong", 1),
    "broken": (Counter, "broken_connections", "Connections that broke off", 1),
    "denied": (Counter, "denied_connections", "Connections whose key is not admitted", 1),
    "publishers": (Gauge, "publishers", "Connected publishers", 1),
    "subscribers": (Gauge, "subscribers", "Connected subscribers", 1),
}
_CAMERA: _Table = {
    "rate": (Gauge, "frames_per_second", "Frames a second", 1),
    "frames": (Counter, "frames", "Frames accepted", 1),
    "dropped": (Counter, "dropped_frames", "Frames that its publisher could not send", 1),
    "unmatched": (Counter, "unmatched_frames", "Frames that fitted no instant", 1),
    "missing": (Counter, "missed_instants", "Instants that went without it", 1),
    "age_ms": (Gauge, "age_seconds", "Time since the capture of its newest frame", 1e-3),
    "skew_ms": (Gauge, "skew_seconds", "Median time from an instant to its frame", 1e-3),
    "agreement": (Gauge, "agreement_ratio", "Mean agreement of its masks with the other views", 1),
    "clock_offset_ms": (Gauge, "clock_offset_seconds", "Its host's clock less the node's", 1e-3),
    "clock_error_ms": (Gauge, "clock_error_seconds", "The most that the offset can be off", 1e-3),
    "clock_drift_ppm": (Gauge, "clock_drift_ratio", "How fast the offset grows", 1e-6),
}
_STAGE: _Table = {
    "mean_ms": (Gauge, "mean_seconds", "Mean time per instant", 1e-3),
    "worst_ms": (Gauge, "worst_seconds", "Worst time per instant", 1e-3),
}


class Metrics(Collector):
    """Serves the status that it was last shown, from a thread of its own."""

    def __init__(self, host: str, port: int) -> None:
        self._status: dict[str, Any] = {"cameras": {}, "stages": {}}
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            self._server, _ = start_http_server(port, host, registry)
        except OSError as error:
            raise InputError(f"cannot serve metrics on {host}:{port}: {cause_of(error)}") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._server.server_port}/metrics"

    def show(self, status: dict[str, Any]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        yield from _families("mvos", _NODE, [], {"": status})
        yield from _families("mvos_camera", _CAMERA, ["camera"], status["cameras"])
        yield from _families("mvos_stage", _STAGE, ["stage"], status["stages"])
        states = Gauge("mvos_camera_state", "1 for the state of its stream", labels=["camera", "state"])
        faults = Gauge("mvos_camera_fault", "1 for each fault of its newest mask", labels=["camera", "fault"])
        for name, camera in status["cameras"].items():
            for state in State:
                states.add_metric([name, state], camera["state"] == state)
            for fault in Fault:
                faults.add_metric([name, fault], fault in camera["faults"])
        yield from (states, faults)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def _families(prefix: str, table: _Table, labels: list[str], rows: dict[str, Any]) -> Iterator[Metric]:
    for key, (kind, name, meaning, factor) in table.items():
        family = kind(f"{prefix}_{name}", meaning, labels=labels)
        for label, row in rows.items():
            if row.get(key) is not None:
                family.add_metric([label] * len(labels), round(row[key] * factor, 9))
        yield family
