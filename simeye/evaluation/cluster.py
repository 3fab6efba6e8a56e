"""Running tasks on Dask workers, or in this process when there is only one."""

import asyncio
import logging
import os
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast

from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.evaluation.identity import installation_digest

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")
MAX_DEFAULT_WORKERS = 16
_LEAVE_CTRL_C_TO_THE_DRIVER = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


def cores() -> int:
    from dask.system import CPU_COUNT  # which heeds a container's limit

    return min(CPU_COUNT, MAX_DEFAULT_WORKERS)


class Workers:
    """Runs each task at once, in this process."""

    count = 1

    def share(self, value: Any) -> Any:
        """A stand-in for a large argument of many tasks, which then travels to a worker once."""
        return value

    def submit(self, function: Callable[..., Result], *arguments: Any) -> "Future[Result]":
        future: Future[Result] = Future()
        future.set_result(_explained(function, *arguments))
        return future

    def first_done(self, futures: list["Future[Any]"]) -> list["Future[Any]"]:
        """Waits until some of them have finished."""
        return futures


class DaskWorkers(Workers):
    def __init__(self, client: "Client") -> None:
        self.client = client
        self.count = max(len(client.nthreads()), 2)

    def share(self, value: Any) -> Any:
        """As a task's result and not as scattered data, so it outlives the workers that hold it."""
        import cloudpickle
        import dask

        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "8GB"}):
            return self.submit(pickle.loads, cloudpickle.dumps(value))

    def submit(self, function: Callable[..., Result], *arguments: Any) -> "Future[Result]":
        future = self.client.submit(
            _on_worker, installation_digest(), function, *arguments, pure=False
        )
        return cast("Future[Result]", future)

    def first_done(self, futures: list["Future[Any]"]) -> list["Future[Any]"]:
        from distributed import wait

        with self.client.as_current():
            done = wait(futures, return_when="FIRST_COMPLETED").done
        return [future for future in futures if future in done]


def _on_worker(digest: str, function: Callable[..., Result], *arguments: Any) -> Result:
    if digest != installation_digest():
        raise InputError(
            "A worker runs another version of simeye. Install the same one everywhere."
        )
    return _explained(function, *arguments)


def _explained(function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return function(*arguments)
    except Exception as error:
        subject = next((f" on {a.name}" for a in arguments if isinstance(a, Layout)), "")
        error.add_note(f"In {function.__qualname__}{subject}. Finished work is saved.")
        raise


@contextmanager
def _losses_explained() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker:
        raise InputError(
            "One task killed every worker that tried it, most likely for lack of memory. "
            "Finished work is saved."
        ) from None
    except (CancelledError, asyncio.CancelledError, ClosedClientError, CommClosedError):
        raise InputError(
            "The Dask scheduler was lost. Finished work is saved, and the same command resumes."
        ) from None


@contextmanager
def start_workers(
    count: int | None = None, scheduler: "str | Client | None" = None
) -> Iterator[Workers]:
    """A cluster of `count` processes on loopback, or the one at `scheduler`."""
    if scheduler is None and (count or cores()) == 1:
        yield Workers()
        return
    import dask
    from distributed import Client, LocalCluster

    if isinstance(scheduler, Client):
        with _losses_explained():
            yield DaskWorkers(scheduler)
    elif scheduler is not None:
        try:
            client = Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{scheduler}: no Dask scheduler answers there ({error}).") from None
        with client, _losses_explained():
            yield DaskWorkers(client)
    else:
        environment = dict(os.environ)  # Dask sets thread counts here for its workers to inherit
        # Dask's default of returning freed memory at once would have every array fault in anew.
        settings = {
            "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 29,
            "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
            "distributed.worker.profile.enabled": False,
            # The HTTP servers cannot be turned off, and have no TLS, so they are left empty.
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
            "distributed.admin.system-monitor.gil.enabled": False,
        }
        try:
            with (
                dask.config.set(settings),
                LocalCluster(
                    n_workers=count or cores(),
                    threads_per_worker=1,
                    host="127.0.0.1",
                    protocol="tls://",
                    security=True,  # throwaway keys, so other users of the machine cannot send code
                    dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    memory_limit=0,
                    preload=[_LEAVE_CTRL_C_TO_THE_DRIVER],
                    silence_logs=logging.CRITICAL,
                ) as cluster,
                Client(cluster, set_as_default=False) as client,
                _losses_explained(),
            ):
                yield DaskWorkers(client)
        finally:
            os.environ.clear()
            os.environ.update(environment)
