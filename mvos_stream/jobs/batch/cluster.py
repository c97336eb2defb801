"""The way to a Dask cluster: the user's, or one of our own on this machine."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import dask.config
from distributed import Client, LocalCluster, Security
from distributed.system import MEMORY_LIMIT

from mvos_stream.core.cores import usable_cores
from mvos_stream.core.errors import InputError
from mvos_stream.jobs.batch.footprint import workers_for
from mvos_stream.jobs.batch.order import Order
from mvos_stream.jobs.batch.workbench import forget_takes

log = logging.getLogger(__name__)


@contextmanager
def local_cluster(workers: int | None, orders: Sequence[Order]) -> Iterator[Client]:
    """On loopback, and with TLS keys of its own, or any user of the machine could run code in it."""
    workers = workers or workers_for(orders, usable_cores(), MEMORY_LIMIT)
    environment = dask.config.get("distributed.nanny.pre-spawn-environ")
    settings = {
        "distributed.nanny.pre-spawn-environ": environment
        | {"PYTHON_CPU_COUNT": max(1, usable_cores() // workers)},
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,  # the solver holds the GIL
            host="127.0.0.1",
            security=True,
            dashboard_address="127.0.0.1:0",  # without one, it takes port 8787
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # Dask would pause a worker for good, since it holds nothing that can be spilled
            preload=["mvos_stream.jobs.batch.local_worker"],
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def users_cluster(address: str) -> Iterator[Client]:
    """TLS comes from Dask's own configuration."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we name a lost scheduler in one line
    if address.startswith("tls://"):
        _check_keys()
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, set_as_default=False))
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"--scheduler {address}: {error}") from None
        except OSError as error:
            raise OSError(f"no Dask scheduler answers at {address}: {error.__cause__ or error}") from None
        if not client.nthreads():
            log.warning("%s has no workers yet: waiting for one", address)
        yield client
        client.run(forget_takes, on_error="ignore")


def _check_keys() -> None:
    security, settings = (
        Security(),
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ...__CLIENT__CERT and ...__CLIENT__KEY",
    )
    if not (security.tls_ca_file and security.tls_client_cert):
        raise InputError(f"a tls:// scheduler needs Dask's TLS settings: set {settings}")
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise InputError(
            f"cannot read the TLS files that Dask's settings name ({settings}): {error}"
        ) from None
