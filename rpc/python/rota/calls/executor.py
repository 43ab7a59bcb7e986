"""`concurrent.futures` on the cluster."""

from __future__ import annotations

import concurrent.futures
import copy
import itertools
import json
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from types import TracebackType
from typing import Any, ParamSpec, Self, TypedDict, TypeVar, Unpack

from rota._target import Target
from rota.calls import payloads
from rota.calls.actor import Actor
from rota.calls.courier import CallFuture, Courier
from rota.calls.runtime_env import RuntimeEnv, check_seconds, pool_request
from rota.errors import Invalid

P = ParamSpec("P")
T = TypeVar("T")

_MOST_WORKERS = 10_000
_USUAL_RETRIES = 3
_USUAL_IDLE_TIMEOUT = 60


class Options(TypedDict, total=False):
    """Of each call or actor. docs/python-calls.md has their meanings and defaults."""

    cpus: float
    gpus: float
    memory: int | str
    gpu_type: str
    resources: Mapping[str, int]
    node_selector: Mapping[str, str]
    exclude_nodes: Sequence[str]
    queue: str
    priority: int
    preemptible: bool
    retries: int
    idle_timeout: float
    runtime_env: RuntimeEnv | None
    name: str
    detached: bool


class _Shared:
    """What an executor has in common with those that `options` makes of it."""

    def __init__(self, courier: Courier, max_workers: int) -> None:
        self.courier = courier
        self.max_workers = max_workers
        self.lock = threading.Lock()
        self.pools: list[tuple[RuntimeEnv, dict[str, Any]]] = []
        self.request_keys: dict[tuple[str, int, int], str] = {}
        self.jobs: dict[str, int] = {}
        weakref.finalize(self, courier.close, False).atexit = False

    def pool_for(self, environment: RuntimeEnv) -> dict[str, Any]:
        with self.lock:
            for known, request in self.pools:
                if known == environment:
                    return request
            self.pools.append((environment, pool_request(environment)))
            return self.pools[-1][1]

    def new_key(self) -> str:
        return f"{self.courier.client}-{self.courier.new_number()}"


class Executor(concurrent.futures.Executor):
    """Runs functions in warm workers. Its calls end with this process.

    `max_workers` limits the calls that run at once, for each set of options. The controller is
    found as `Client` finds it, and may be away for `patience` seconds.
    """

    def __init__(
        self,
        max_workers: int | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        address: str | None = None,
        credential: str | os.PathLike[str] | None = None,
        patience: float = 60,
        **options: Unpack[Options],
    ) -> None:
        if max_workers is not None and not 0 < max_workers <= _MOST_WORKERS:
            raise Invalid(f"max_workers must be from 1 to {_MOST_WORKERS}")
        self._options = _checked(options)
        self._courier = Courier(Target.find(home, address, credential), patience)
        self._shared = _Shared(self._courier, max_workers or _MOST_WORKERS)
        self._job = 0
        self._actor_name = ""

    def options(self, **options: Unpack[Options]) -> Self:
        """The same executor with other options, as in `executor.options(gpus=1).submit(f)`."""
        view = copy.copy(self)
        view._options = _checked(self._options | options)
        view._job = 0
        view._actor_name = options.get("name", self._actor_name)
        return view

    @property
    def job_id(self) -> int:
        """The job that books workers for the calls with these options."""
        if not self._job or self._job in self._courier.ended_jobs:
            self._job = self._open_calls()
        return self._job

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Blocks while 65,536 calls, or 64 MiB of them, have no result."""
        return self._call(payloads.pack_function(fn), args, kwargs)

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
    ) -> Iterator[T]:
        """With `chunksize`, so many items share one call."""
        if chunksize < 1:
            raise Invalid("chunksize must be at least 1")
        deadline = None if timeout is None else time.monotonic() + timeout
        items: Iterator[Any] = zip(*iterables, strict=False)
        if chunksize == 1:
            return self._results(self._call_each(fn, items), deadline)
        chunks = iter(lambda: list(itertools.islice(items, chunksize)), [])
        futures = self._call_each(partial(_run_chunk, fn), zip(chunks, strict=True))
        return (result for chunk in self._results(futures, deadline) for result in chunk)

    def actor(self, make: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> Actor:
        """Keeps `make(*args, **kwargs)` in a worker of its own. It does not wait for that."""
        if not callable(make):
            raise TypeError("an actor is made by a class or a function, and not from an instance")
        name, detached = self._actor_name, self._options.get("detached", False)
        job = self._courier.ask(
            "open",
            fields=self._fields(name or getattr(make, "__name__", "actor")),
            calls=self._request(self._shared.new_key())
            | {
                "actor": payloads.pack_call(payloads.pack_function(make), args, kwargs),
                "name": name,
                "detached": detached,
            },
        )
        if not detached:
            self._courier.attached_jobs.add(job)
        return Actor(self._courier, job, self._shared)

    def find_actor(self, name: str) -> Actor:
        """One of this user's, made by any client. Raises NotFound."""
        return Actor(self._courier, self._courier.ask("find", name=name), self._shared)

    def prestart(self, nodes: str | Iterable[str] | None = None) -> None:
        """Keeps a worker for each CPU on these nodes, or all, also after this process has ended.

        It replaces the earlier choice for this runtime environment, so `[]` undoes it.
        """
        names = [nodes] if isinstance(nodes, str) else list(nodes or ())
        self._courier.ask("prestart", job=self.job_id, nodes=names, everywhere=nodes is None)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:
            self._courier.cancel(None)
        self._courier.close(join=wait)

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc_val: BaseException | None,
        exc_tb: TracebackType | None,
    ) -> None:
        """Waits for the calls, unless the block ends by an exception or the wait by Ctrl-C."""
        try:
            if exc_type is None:
                self.shutdown()
        finally:
            self._courier.abandon()

    def _call(
        self, function: bytes, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> CallFuture[Any]:
        payload = payloads.pack_call(function, args, kwargs)
        retries = self._options.get("retries", _USUAL_RETRIES)
        return self._courier.call(self.job_id, payload, retries, to_actor=False)

    def _call_each(self, fn: object, items: Iterator[Any]) -> deque[CallFuture[Any]]:
        function = payloads.pack_function(fn)
        futures: deque[CallFuture[Any]] = deque()
        try:
            futures.extend(self._call(function, args, {}) for args in items)
        except BaseException:
            self._give_up(futures)
            raise
        return futures

    def _results(self, futures: deque[CallFuture[T]], deadline: float | None) -> Iterator[T]:
        try:
            while futures:
                futures[0].exception(None if deadline is None else deadline - time.monotonic())
                yield futures.popleft().result()
        finally:
            self._give_up(futures)

    def _give_up(self, futures: Iterable[CallFuture[Any]]) -> None:
        if numbers := {future.number for future in futures if not future.done()}:
            self._courier.cancel(numbers, wait_for_answer=False)

    def _open_calls(self) -> int:
        if self._options.get("detached"):
            raise Invalid("only an actor can be detached: calls end with their client")
        shared = self._shared
        fields = self._fields(self._options.get("name", "calls"))
        request = self._request("")
        shape = (fields, id(request["pool"]), request["keepIdle"])
        # Threads that ask at once send one key, and so get one job.
        with shared.lock:
            key = shared.request_keys.get(shape)
            if key is None or shared.jobs.get(key) in self._courier.ended_jobs:
                key = shared.request_keys[shape] = shared.new_key()
        if key not in shared.jobs:
            job = self._courier.ask("open", fields=fields, calls=request | {"requestKey": key})
            shared.jobs[key] = job
            self._courier.attached_jobs.add(job)
        return shared.jobs[key]

    def _request(self, key: str) -> dict[str, Any]:
        return {
            "requestKey": key,
            "pool": self._shared.pool_for(self._options.get("runtime_env") or RuntimeEnv()),
            "keepIdle": round(self._options.get("idle_timeout", _USUAL_IDLE_TIMEOUT) * 1e6),
        }

    def _fields(self, name: str) -> str:
        """A job file, which the controller reads and checks."""
        options: Mapping[str, Any] = self._options
        resources = {field: options[key] for key, field in _RESOURCES.items() if key in options}
        fields = {field: options[key] for key, field in _JOB_FIELDS.items() if key in options}
        fields["resources"] = {**options.get("resources", {}), **resources}
        fields |= {"name": name, "command": ["python"], "replicas": self._shared.max_workers}
        return json.dumps(fields, sort_keys=True, ensure_ascii=False, default=str)


_RESOURCES = {"cpus": "cpu", "gpus": "gpu", "memory": "memory", "gpu_type": "gpuType"}
_JOB_FIELDS = {
    "queue": "queue",
    "priority": "priority",
    "preemptible": "preemptible",
    "node_selector": "nodeSelector",
    "exclude_nodes": "excludeNodes",
}


def _checked(options: Options) -> Options:
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"there is no option {min(unknown)!r}; the options are {known}")
    retries = options.get("retries", 0)
    if not isinstance(retries, int) or retries < 0:
        raise Invalid("retries must be a whole number, from 0")
    if not isinstance(options.get("runtime_env"), RuntimeEnv | None):
        raise TypeError("runtime_env must be a rota.RuntimeEnv")
    if not isinstance(options.get("resources", {}), Mapping):
        raise TypeError("resources must map names to counts")
    check_seconds("idle_timeout", options.get("idle_timeout", 0))
    return options


def _run_chunk(function: Callable[..., T], chunk: list[tuple[Any, ...]]) -> list[T]:
    return [function(*args) for args in chunk]
