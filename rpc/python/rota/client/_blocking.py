"""The blocking client. Each method runs its asynchronous twin on the RPC thread."""

import builtins
import functools
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterable, Sequence
from typing import Any, Concatenate, ParamSpec, Self, SupportsIndex, TypeVar

from rota.client._client import AsyncClient
from rota.client._job import AsyncJob
from rota.client._lines import Printer
from rota.client._session import AsyncSession
from rota.client._submission import JobSource, as_list
from rota.client._thread import block_on, iterate

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")


def _wrapping(
    wrap: Callable[[T], U], method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]
) -> Callable[Concatenate[Any, P], U]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        return wrap(block_on(method(self._twin, *args, **kwargs)))

    return call


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    return _wrapping(lambda result: result, method)


def _iterating(
    method: Callable[Concatenate[Any, P], AsyncIterator[T]],
) -> Callable[Concatenate[Any, P], Generator[T, None, None]]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        return iterate(method(self._twin, *args, **kwargs))

    return call


class Session:
    """One `send` and one `receive` may wait at a time. It ends with its connection."""

    def __init__(self, twin: AsyncSession) -> None:
        self._twin = twin

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Hangs a command up, and only detaches from the pod's own program."""
        self._twin.close()

    send = _blocking(AsyncSession.send)
    signal = _blocking(AsyncSession.signal)
    resize = _blocking(AsyncSession.resize)
    receive = _blocking(AsyncSession.receive)
    communicate = _blocking(AsyncSession.communicate)


class Job:
    """Holds no state of the job: each method asks the controller. Timeouts are in seconds."""

    def __init__(self, twin: AsyncJob) -> None:
        self._twin = twin
        self.id = twin.id

    def __repr__(self) -> str:
        return f"Job({self.id})"

    def __index__(self) -> int:
        return self.id

    show = _blocking(AsyncJob.show)
    why = _blocking(AsyncJob.why)
    conditions = _blocking(AsyncJob.conditions)
    pod_names = _blocking(AsyncJob.pod_names)
    wait = _blocking(AsyncJob.wait)
    wait_for_conditions = _blocking(AsyncJob.wait_for_conditions)
    events = _iterating(AsyncJob.events)
    output = _iterating(AsyncJob.output)
    logs = _iterating(AsyncJob.logs)
    kill = _blocking(AsyncJob.kill)
    pause = _blocking(AsyncJob.pause)
    resume = _blocking(AsyncJob.resume)
    approve = _blocking(AsyncJob.approve)
    retry = _blocking(AsyncJob.retry)
    set_priority = _blocking(AsyncJob.set_priority)
    scale = _blocking(AsyncJob.scale)
    update = _blocking(AsyncJob.update)
    insight = _blocking(AsyncJob.insight)
    set_insight = _blocking(AsyncJob.set_insight)
    endpoints = _blocking(AsyncJob.endpoints)
    add_endpoint = _blocking(AsyncJob.add_endpoint)
    access = _blocking(AsyncJob.access)
    endpoint_url = _blocking(AsyncJob.endpoint_url)
    exec = _blocking(AsyncJob.exec)
    session = _wrapping(Session, AsyncJob.session)


class Client:
    """Connects at once. Any number of threads may share it.

    Without arguments it finds the controller as `rota` does. `patience` is how many seconds a call
    waits for a controller that has gone; those that wait or follow have no limit.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        address: str | None = None,
        credential: str | os.PathLike[str] | None = None,
        patience: float = 60,
    ) -> None:
        self._twin = AsyncClient(home, address=address, credential=credential, patience=patience)
        self.status()

    def __repr__(self) -> str:
        return repr(self._twin).replace("AsyncClient", "Client", 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kills its attached jobs, and fails the calls that wait."""
        self._twin.close()

    def job(self, id: SupportsIndex) -> Job:
        """A handle on an existing job. Asks the controller nothing."""
        return Job(self._twin.job(id))

    def submit_many(
        self,
        jobs: Iterable[JobSource],
        /,
        *,
        keys: Sequence[str] | None = None,
        attached: bool = False,
        on_host: bool = False,
    ) -> builtins.list[Job]:
        """They share syncs. If one cannot be read, none is submitted."""
        # A generator of the caller's may itself call the client, so it runs on this thread.
        work = self._twin.submit_many(as_list(jobs), keys=keys, attached=attached, on_host=on_host)
        return [Job(job) for job in block_on(work)]

    def run(
        self, job: JobSource | None = None, /, *, on_host: bool = False, **fields: object
    ) -> Job:
        """Prints the job's output until it finishes, or raises JobFailed. Ctrl-C kills it."""
        owner = self._twin._another()
        try:
            work = owner.submit(job, key=None, attached=True, on_host=on_host, **fields)
            running = Job(block_on(work))
            # Jupyter finds the cell by the thread that prints.
            printer = Printer(running.show().spec)
            for piece in running.output(follow=True):
                printer.print(piece)
            running.wait()
        finally:
            owner.close()
        return self.job(running)

    status = _blocking(AsyncClient.status)
    submit = _wrapping(Job, AsyncClient.submit)
    dry_run = _blocking(AsyncClient.dry_run)
    list = _blocking(AsyncClient.list)
    events = _iterating(AsyncClient.events)
    kill = _blocking(AsyncClient.kill)
    pause = _blocking(AsyncClient.pause)
    resume = _blocking(AsyncClient.resume)
    approve = _blocking(AsyncClient.approve)
    retry = _blocking(AsyncClient.retry)
    nodes = _blocking(AsyncClient.nodes)
    queues = _blocking(AsyncClient.queues)
    usage = _blocking(AsyncClient.usage)
    demand = _blocking(AsyncClient.demand)
    holders = _blocking(AsyncClient.holders)
    dashboard = _blocking(AsyncClient.dashboard)
    secrets = _blocking(AsyncClient.secrets)
    set_secret = _blocking(AsyncClient.set_secret)
    delete_secret = _blocking(AsyncClient.delete_secret)
    drain = _blocking(AsyncClient.drain)
    disable = _blocking(AsyncClient.disable)
    enable = _blocking(AsyncClient.enable)
    create_credential = _blocking(AsyncClient.create_credential)
    credentials = _blocking(AsyncClient.credentials)
    revoke_credentials = _blocking(AsyncClient.revoke_credentials)
    backup = _blocking(AsyncClient.backup)
    shutdown = _blocking(AsyncClient.shutdown)
