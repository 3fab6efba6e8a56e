"""The one loop that submits work, saves each result on arrival, and skips what is already saved.

Searches, sweeps, experiments, stress tests, comparisons and data sets differ only in their tasks.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from simeye.evaluation.cluster import Workers

K = TypeVar("K")
V = TypeVar("V")
Task = tuple[Any, ...]  # a pure function, and then its arguments
AHEAD = 4  # tasks in flight for each worker, so that none waits for the driver


@dataclass(eq=False)
class Runner(Generic[K, V]):
    workers: Workers
    done: dict[K, V] = field(default_factory=dict)  # with what an earlier run saved
    # Stores a task's result, and gives what `done` is to hold of it.
    save: Callable[[K, Any], V] = lambda key, result: result
    on_arrival: Callable[[dict[K, V]], None] = lambda done: None
    _running: dict[Future[Any], K] = field(default_factory=dict)

    def run(self, tasks: Iterable[tuple[K, Task]]) -> dict[K, V]:
        """Everything that is done, once these tasks are too."""
        self.on_arrival(self.done)
        for key, task in tasks:
            self.submit(key, *task)
        while self._running:
            self._collect(wait=True)
        return self.done

    def submit(self, key: K, function: Callable[..., Any], *arguments: Any) -> None:
        """Waits for room, since a finished result that is not collected holds its memory."""
        if key not in self.done:
            self._running[self.workers.submit(function, *arguments)] = key
            self._collect(wait=len(self._running) > AHEAD * self.workers.count)

    def add(self, key: K, result: Any) -> None:
        """A result that needed no worker."""
        self.done[key] = self.save(key, result)
        self.on_arrival(self.done)

    def result(self, key: K) -> V:
        while key not in self.done:
            self._collect(wait=True)
        return self.done[key]

    def _collect(self, wait: bool) -> None:
        futures = list(self._running)
        for future in (
            self.workers.first_done(futures) if wait else filter(lambda f: f.done(), futures)
        ):
            self.add(self._running.pop(future), future.result())
