"""A handle on one job."""

import asyncio
import json
import os
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

from rota import records
from rota._target import address_text
from rota.client._batches import control
from rota.client._events import read_events
from rota.client._lines import Lines, LogLine, Output
from rota.client._link import Link, Request, Resend
from rota.client._output import OutputReader
from rota.client._session import AsyncSession
from rota.errors import Invalid, JobFailed, NotFound, RotaError, WrongState

_BUILT_IN_ENDPOINTS = ("ssh", "jupyter", "tensorboard")


class AsyncJob:
    """Holds no state of the job: each method asks the controller. Timeouts are in seconds."""

    def __init__(self, link: Link, id: int) -> None:
        if id < 1:
            raise Invalid(f"{id} is not a job id")
        self._link = link
        self.id = id

    def __repr__(self) -> str:
        return f"AsyncJob({self.id})"

    def __index__(self) -> int:
        return self.id

    async def show(self, *, task: int | None = None) -> records.JobStatus:
        return (await self._show(task)).job

    async def why(self, *, task: int | None = None) -> records.Explanation:
        """Why it waits, runs or ended."""
        reply: records.WhyReply = await self._link.call("why", self._request(task))
        return reply.explanation

    async def conditions(self) -> dict[str, bool]:
        """Created, Running, Restarting, Suspended, Succeeded and Failed. `show` has the reasons."""
        return {each.type: each.status for each in (await self.show()).conditions}

    async def pod_names(self, *, role: str | None = None, task: int | None = None) -> list[str]:
        """Of the pods that have been placed."""
        return [pod.name for pod in (await self.show(task=task)).pods if role in (None, pod.role)]

    async def wait(
        self, until: str = "finished", *, timeout: float | None = None
    ) -> records.JobSummary:
        """For a state or a condition. Raises JobFailed if the job ends otherwise."""
        return await self._wait_for_any([until], timeout)

    async def wait_for_conditions(
        self, *conditions: str, timeout: float | None = None
    ) -> dict[str, bool]:
        """Until one of them is true, by default Succeeded. Returns all the conditions."""
        await self._wait_for_any(conditions or ["Succeeded"], timeout)
        return await self.conditions()

    def events(self, *, after: int = 0, follow: bool = False) -> AsyncIterator[records.Event]:
        """Those after a log position. `follow` goes on until the job ends."""
        return read_events(self._link, self.id, after, follow)

    def output(
        self,
        *,
        follow: bool = False,
        pod: str | None = None,
        task: int | None = None,
        attempt: int | None = None,
    ) -> AsyncIterator[Output]:
        """The bytes that its pods wrote, each pod's attempts in order. `pod` may be a role."""
        return OutputReader(
            self._link, self.id, follow=follow, pod=pod, task=task, attempt=attempt
        ).read()

    async def logs(
        self,
        *,
        follow: bool = False,
        pod: str | None = None,
        task: int | None = None,
        attempt: int | None = None,
    ) -> AsyncIterator[LogLine]:
        """`output` as lines of text."""
        lines = Lines()
        async for piece in self.output(follow=follow, pod=pod, task=task, attempt=attempt):
            for line in lines.take(piece):
                yield line

    async def kill(self) -> None:
        """Returns without waiting for the pods to stop."""
        await control(self._link, "kill", [self])

    async def pause(self) -> None:
        await control(self._link, "pause", [self])

    async def resume(self) -> None:
        await control(self._link, "resume", [self])

    async def approve(self) -> None:
        await control(self._link, "approve", [self])

    async def retry(self) -> None:
        await control(self._link, "retry", [self])

    async def set_priority(self, priority: int) -> None:
        await control(self._link, "setPriority", [self], priority)

    async def scale(self, /, **replicas: int) -> None:
        """Sets the pods of a service's roles."""
        roles = [{"name": role, "count": count} for role, count in replicas.items()]
        await self._link.call("scale", {"job": self.id, "roles": roles}, Resend.NEVER)

    async def update(
        self,
        *,
        queue: str | None = None,
        time_limit: timedelta | float | None = None,
        min_member: int | None = None,
        min_resources: Mapping[str, float] | None = None,
    ) -> None:
        """For a job that holds no node. None leaves a field alone, and 0 or {} removes it."""
        request: Request = {"job": self.id, "queue": queue or ""}
        if time_limit is not None:
            request["timeLimit"] = microseconds(time_limit)
        if min_member is not None:
            request["minMember"] = min_member
        if min_resources:
            request["minResources"] = _resources(min_resources)
        request["removeMinResources"] = min_resources is not None and not min_resources
        await self._link.call("update", request, Resend.NEVER)

    async def insight(self) -> Any:
        """The job's JSON document, or None."""
        reply: records.InsightReply = await self._link.call("insight", {"job": self.id})
        return json.loads(reply.document or "null")

    async def set_insight(self, document: object) -> None:
        await self._link.call("insight", {"job": self.id, "document": json.dumps(document)})

    async def endpoints(self, *, task: int | None = None) -> list[records.EndpointStatus]:
        return (await self.show(task=task)).endpoints

    async def add_endpoint(
        self, name: str, port: int | None = None, *, role: str = "", directory: str = ""
    ) -> None:
        """`name` is ssh, jupyter or tensorboard, or names a port of the job's own."""
        kind = {"kind": name} if name in _BUILT_IN_ENDPOINTS else {"kind": "port", "name": name}
        endpoint = {**kind, "port": port or 0, "role": role, "directory": directory}
        await self._link.call("addEndpoint", {"job": self.id, "endpoint": endpoint})

    async def access(self) -> records.AccessReply:
        """What opens its endpoints: the account, the ssh keys and the token."""
        reply: records.AccessReply = await self._link.call("access", {"job": self.id})
        return reply

    async def endpoint_url(
        self,
        name: str,
        *,
        pod: str | None = None,
        task: int | None = None,
        timeout: float | None = None,
    ) -> str:
        """Waits until the endpoint accepts connections. The URL has the token, if it takes one."""
        async with asyncio.timeout(timeout):
            while True:
                shown = await self._show(task, Resend.FOR_EVER)
                state = shown.job.state if task is None else (await self.why(task=task)).state
                if state in ("finished", "failed", "killed"):
                    raise WrongState(f"job {self.id} is {state}, and its endpoints are closed")
                if endpoint := _open_endpoint(shown.job, name, pod, task):
                    break
                request = {"job": self.id, "after": shown.position, "wait": True}
                await self._link.call("watch", request, Resend.FOR_EVER)
        address = address_text(endpoint.host, endpoint.port or 0)
        if endpoint.kind == "ssh":
            return f"ssh://{shown.job.owner}@{address}"
        query = "" if endpoint.kind == "port" else f"?token={(await self.access()).token}"
        return f"http://{address}/{query}"

    async def exec(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        input: bytes = b"",
        pod: str | None = None,
        task: int | None = None,
        timeout: float | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs a command in a running pod. A list is argv; a string goes to the shell."""
        if not command:
            raise Invalid("the command is empty")
        request = {"command": _argv(command), "noInput": not input}
        async with asyncio.timeout(timeout), await self._open(request, pod, task) as session:
            return subprocess.CompletedProcess(command, *await session.communicate(input))

    async def session(
        self,
        command: str | Sequence[str | os.PathLike[str]] = (),
        *,
        pod: str | None = None,
        task: int | None = None,
        terminal: tuple[int, int] | None = None,
        attach: bool = False,
        port: int | None = None,
    ) -> AsyncSession:
        """Starts a command, by default the shell, with pipes or a terminal of (rows, columns).

        `attach` connects to the pod's own program instead, and `port` to a port on Kubernetes.
        """
        request: Request = {"command": _argv(command), "attach": attach, "port": port or 0}
        if terminal:
            request["terminal"] = {"rows": terminal[0], "columns": terminal[1]}
            request["term"] = os.environ.get("TERM", "xterm")
        return await self._open(request, pod, task)

    def _request(self, task: int | None) -> Request:
        return {"job": self.id} if task is None else {"job": self.id, "task": task}

    async def _show(
        self, task: int | None, resend: Resend = Resend.WITH_PATIENCE
    ) -> records.ShowReply:
        reply: records.ShowReply = await self._link.call("show", self._request(task), resend)
        return reply

    async def _open(self, request: Request, pod: str | None, task: int | None) -> AsyncSession:
        found = _pod_to_enter(await self.show(task=task), pod, task)
        parts = ("epoch", "job", "task", "role", "index", "attempt")
        key = {part: getattr(found, part) for part in parts}
        capability, _ = await self._link.open("openSession", {**request, "key": key})
        return AsyncSession(capability)

    async def _wait_for_any(
        self, goals: Sequence[str], timeout: float | None
    ) -> records.JobSummary:
        def start(method: str, request: Request) -> asyncio.Future[Any]:
            return asyncio.ensure_future(self._link.call(method, request, Resend.FOR_EVER))

        waits = [start("wait", {"job": self.id, "until": goal}) for goal in goals]
        calls = list(waits)
        try:
            await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if not any(wait.done() for wait in waits):
                # Replies keep their order, so after this one any that was ready at once has come.
                calls.append(start("status", {}))
                await asyncio.wait(calls, timeout=1, return_when=asyncio.FIRST_COMPLETED)
            if not any(wait.done() for wait in waits):
                raise TimeoutError(f"job {self.id} is not {' or '.join(goals)} after {timeout} s")
            # If one was not reached, the job has ended, and the others are answered too.
            for wait in sorted(waits, key=lambda wait: not wait.done()):
                reply: records.WaitReply = await wait
                if reply.reached:
                    return reply.job
        finally:
            for call in calls:
                call.cancel()
            await asyncio.gather(*calls, return_exceptions=True)
        raise JobFailed(await self.why())


def microseconds(duration: timedelta | float) -> int:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not isinstance(seconds, int | float) or seconds < 0:
        raise Invalid(f"{duration!r} is not a duration", "Give a timedelta, or seconds.")
    return round(seconds * 1_000_000)


def _resources(amounts: Mapping[str, float]) -> Request:
    if not all(isinstance(amount, int | float) for amount in amounts.values()):
        raise Invalid("resources must be numbers here, with memory in bytes")
    custom = dict(amounts)
    return {
        "cpu": round(custom.pop("cpu", 0) * 1000),
        "gpu": round(custom.pop("gpu", 0) * 1000),
        "memory": round(custom.pop("memory", 0)),
        "custom": [{"name": name, "count": round(custom[name])} for name in sorted(custom)],
    }


def _argv(command: str | Sequence[str | os.PathLike[str]]) -> list[bytes]:
    words = ["/bin/sh", "-c", command] if isinstance(command, str) else command
    return [os.fsencode(word) for word in words]


def _require_task(job: records.JobStatus, task: int | None) -> None:
    if job.tasks and task is None:
        raise Invalid(f"job {job.id} is an array", "Choose one of its tasks with `task=`.")


def _pod_to_enter(job: records.JobStatus, name: str | None, task: int | None) -> records.PodStatus:
    _require_task(job, task)
    if not job.pods:
        raise WrongState(f"job {job.id} has no running pod: it is {job.state}")
    pods = {pod.name: pod for pod in job.pods}
    if name is None:
        roles = sorted(job.spec.roles.values(), key=lambda role: (not role.replicas, role.daemon))
        found = pods.get(f"{roles[0].name}-0")
    else:
        found = pods.get(name) or pods.get(f"{name}-0")
    if not found:
        raise NotFound(f'job {job.id} has no pod "{name}"', "`pod_names()` lists them.")
    return found


def _open_endpoint(
    job: records.JobStatus, name: str, pod: str | None, task: int | None
) -> records.EndpointStatus | None:
    """None while it may yet open."""
    _require_task(job, task)
    live = [each for each in job.pods if each.state in ("starting", "running")]
    named = [e for e in job.endpoints if e.name == name and (not pod or e.pod in (pod, f"{pod}-0"))]
    if live and not named:
        raise NotFound(f'job {job.id} has no endpoint "{name}"', "`add_endpoint` adds one.")
    if not named:
        return None
    # The job's own program may yet come to listen.
    if named[0].message and named[0].kind != "port":
        raise RotaError(f"endpoint {named[0].id} does not open: {named[0].message}")
    return named[0] if named[0].state == "running" else None
