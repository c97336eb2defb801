"""All that a node binds, and who may come in."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.wire.addresses import is_local
from mvos_stream.wire.broadcast import Broadcast
from mvos_stream.wire.keys import NodeKeys
from mvos_stream.wire.messages import MAX_HEADER_BYTES, MAX_PART_BYTES
from mvos_stream.wire.port import Port

if TYPE_CHECKING:
    from mvos_stream.studio.node.metrics import Metrics


@dataclass(frozen=True)
class Network:
    frames: str
    masks: str
    broadcast: str | None = None
    metrics: str | None = None  # HOST:PORT, or a port on loopback
    keys: Path | None = None
    trusted_network: bool = False

    def __post_init__(self) -> None:
        for address in filter(None, (self.frames, self.masks, self.broadcast)):
            if not (is_local(address) or self.keys or self.trusted_network):
                raise InputError(
                    f"{address} is not a loopback address: pass --keys with a folder from `mvos keys`, or "
                    "--trusted-network if everyone who can reach it may see frames, send them and give orders"
                )
        if self.metrics and not is_local(self._metrics_as_tcp()) and not self.trusted_network:
            raise InputError(
                f"--metrics {self.metrics} is not a loopback address, and keys do not cover HTTP: "
                "pass --trusted-network if everyone who can reach it may read the status"
            )

    def metrics_address(self) -> tuple[str, int]:
        host, _, port = self._metrics_as_tcp().removeprefix("tcp://").rpartition(":")
        return host.strip("[]").replace("*", "0.0.0.0"), int(port.replace("*", "0"))

    def _metrics_as_tcp(self) -> str:
        given = str(self.metrics).removeprefix("http://").removeprefix("tcp://")
        address = f"tcp://{given}" if ":" in given.lstrip(":") else f"tcp://127.0.0.1:{given.lstrip(':')}"
        try:
            is_local(address)
        except InputError:
            raise InputError(f"--metrics takes a port or HOST:PORT, not {self.metrics!r}") from None
        return address


class Doors:
    def __init__(self, network: Network, rig: Rig | None) -> None:
        self.keys = keys = NodeKeys(network.keys) if network.keys else None
        self.broadcast: Broadcast | None = None
        self.metrics: Metrics | None = None
        with ExitStack() as stack:
            self.frames = stack.enter_context(closing(Port(network.frames, MAX_PART_BYTES, keys)))
            self.masks = stack.enter_context(closing(Port(network.masks, MAX_HEADER_BYTES, keys)))
            self.addresses = {"frames": self.frames.address, "masks": self.masks.address}
            if network.broadcast:
                self.broadcast = stack.enter_context(closing(Broadcast(network.broadcast, rig, keys)))
                self.addresses["broadcast"] = self.broadcast.address
            if network.metrics:
                from mvos_stream.studio.node import metrics  # only those who ask pay for its import

                self.metrics = stack.enter_context(closing(metrics.Metrics(*network.metrics_address())))
                self.addresses["metrics"] = self.metrics.url
            self.close = stack.pop_all().close
