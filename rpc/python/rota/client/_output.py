"""Reads a job's output. Its events say which attempts there are, and where."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rota import records
from rota.client._lines import Output, Stream
from rota.client._link import Link, Request, Resend
from rota.errors import NotFound, OutputLost

_CURSORS_PER_CALL = 256
# Only where one call cannot wait for everything: more pods than cursors, or an unreadable one.
_POLL_INTERVAL = 0.2
_UNBOUND = "*"


@dataclass
class _Attempt:
    key: Request  # An AttemptKey.
    node: str
    out: int = 0
    err: int = 0
    ended: bool = False
    ran: bool = False
    problem: str = ""

    @property
    def pod(self) -> str:
        return f"{self.key['role']}-{self.key['index']}"

    def piece(self, stream: Stream, data: bytes) -> Output:
        return Output(self.pod, self.key["task"], self.key["attempt"], stream, data)

    def take(self, chunk: records.OutputChunk) -> Iterator[Output]:
        gone = chunk.absent and self.ran
        self.problem = (
            "it has been pruned, or the node has lost its files" if gone else chunk.problem
        )
        self.out += len(chunk.out)
        self.err += len(chunk.err)
        if chunk.out:
            yield self.piece("stdout", chunk.out)
        if chunk.err:
            yield self.piece("stderr", chunk.err)


class OutputReader:
    def __init__(
        self,
        link: Link,
        job: int,
        *,
        follow: bool,
        pod: str | None,
        task: int | None,
        attempt: int | None,
    ) -> None:
        self._link, self._job, self._follow = link, job, follow
        self._pod, self._task, self._attempt = pod, task, attempt
        self._position = 0
        self._unread: dict[tuple[int, str, int], deque[_Attempt]] = {}
        self._placed = False
        self._ended = False
        self._lost: list[str] = []

    async def read(self) -> AsyncIterator[Output]:
        job = (await self._show(self._task)).job
        if job.calls:  # Its calls run in the pods of its pool.
            self._job = job.calls.pool
            job = (await self._show(None)).job
        spec = job.spec
        self._check_pod(spec)
        first: records.WatchReply = await self._call("watch")
        if first.start and not any(isinstance(e, records.JobSubmitted) for e in first.events[:1]):
            await self._take_latest_attempts()
        await self._catch_up()
        several_gangs = spec.kind == "service" or (spec.array is not None and self._task is None)
        async for piece in self._until_over(several_gangs) if self._follow else self._so_far():
            yield piece
        if self._attempt is not None and not self._placed:
            raise NotFound(f"job {self._job} has no attempt {self._attempt} in the log")
        if self._lost:
            raise OutputLost("cannot read the output of " + "; of ".join(self._lost[:10]))

    async def _so_far(self) -> AsyncIterator[Output]:
        for batch in _batches([each for pod in self._unread.values() for each in pod]):
            for attempt, output in zip(batch, (await self._read(batch)).outputs, strict=True):
                chunk = output.chunk
                while True:
                    for piece in attempt.take(chunk):
                        yield piece
                    if not (chunk.more and (chunk.out or chunk.err)):
                        break
                    chunk = (await self._read([attempt])).outputs[0].chunk
                for piece in self._finish(attempt):
                    yield piece

    async def _until_over(self, several_gangs: bool) -> AsyncIterator[Output]:
        while True:
            if self._unread:
                async for piece in self._follow_once():
                    yield piece
            elif self._ended or (self._attempt is not None and self._placed and not several_gangs):
                return
            else:
                await self._take_events(wait=True)
                await self._catch_up()

    async def _follow_once(self) -> AsyncIterator[Output]:
        """Reads the earliest unread attempt of each pod."""
        current = [attempts[0] for attempts in self._unread.values()]
        can_wait = len(current) <= _CURSORS_PER_CALL
        job_changed = not can_wait
        progressed = False
        for batch in _batches(current):
            reply = await self._read(batch, wait=can_wait)
            job_changed |= reply.job_changed
            for attempt, output in zip(batch, reply.outputs, strict=True):
                pieces = list(attempt.take(output.chunk))
                # A batch shares one reply, which would hold a busy pod to a trickle.
                if output.chunk.more and len(batch) > 1:
                    pieces += attempt.take((await self._read([attempt])).outputs[0].chunk)
                job_changed |= output.complete and not attempt.ended
                if output.complete and attempt.ended:
                    pieces += self._finish(attempt)
                progressed |= bool(pieces)
                for piece in pieces:
                    yield piece
        if not progressed and (not can_wait or any(attempt.problem for attempt in current)):
            await asyncio.sleep(_POLL_INTERVAL)
        if job_changed:
            await self._catch_up()

    def _finish(self, attempt: _Attempt) -> list[Output]:
        key = attempt.key
        pod = key["task"], key["role"], key["index"]
        self._unread[pod].popleft()
        if not self._unread[pod]:
            del self._unread[pod]
        if attempt.problem:
            self._lost.append(f"{attempt.pod}, attempt {key['attempt']}: {attempt.problem}")
        return [attempt.piece("stdout", b""), attempt.piece("stderr", b"")]

    async def _call(self, method: str, **fields: object) -> Any:
        resend = Resend.FOR_EVER if self._follow else Resend.WITH_PATIENCE
        return await self._link.call(method, {"job": self._job, **fields}, resend)

    async def _show(self, task: int | None) -> records.ShowReply:
        reply: records.ShowReply = await self._call(
            "show", **{} if task is None else {"task": task}
        )
        return reply

    async def _read(self, attempts: Sequence[_Attempt], wait: bool = False) -> records.OutputReply:
        cursors = [
            {"key": each.key, "node": each.node, "outOffset": each.out, "errOffset": each.err}
            for each in attempts
        ]
        reply: records.OutputReply = await self._call(
            "output", cursors=cursors, waitAfter=self._position if wait else 0
        )
        return reply

    def _check_pod(self, spec: records.JobSpec) -> None:
        if self._pod is None or self._pod in spec.roles:
            return
        name, _, index = self._pod.rpartition("-")
        role = spec.roles.get(name)
        # A service may have had such a pod, or may get one.
        if not (
            role and index.isdecimal() and (spec.kind == "service" or int(index) < role.replicas)
        ):
            roles = ", ".join(f"{each.replicas} of {each.name}" for each in spec.roles.values())
            raise NotFound(f'job {self._job} has no pod "{self._pod}"', f"It has {roles}.")

    async def _take_latest_attempts(self) -> None:
        """Only events tell of earlier ones, and those have been pruned."""
        shown = await self._show(self._task)
        self._position = shown.position
        self._ended = shown.job.ended_at is not None
        pods = list(shown.job.pods)
        if shown.job.spec.array and self._task is None:
            for tasks in shown.job.spec.array.tasks:
                for task in range(tasks.first, tasks.last + 1):
                    pods += (await self._show(task)).job.pods
        for pod in pods:
            self._add(pod.epoch, pod.task, pod.role, pod.index, pod.attempt, pod.node or _UNBOUND)
            if pod.state not in ("starting", "running", "stopping"):
                self._end(pod, ran=pod.started_at is not None)

    async def _catch_up(self) -> None:
        while await self._take_events(wait=False):
            pass

    async def _take_events(self, wait: bool) -> bool:
        page: records.WatchReply = await self._call("watch", after=self._position, wait=wait)
        self._position = page.position
        for event in page.events:
            match event:
                case records.JobEnded() | records.JobRetried():
                    self._ended = isinstance(event, records.JobEnded)
                case records.GangEnded():
                    self._ended |= event.task == self._task
                case records.GangPlaced():
                    for pod in event.pods:
                        self._add(
                            event.epoch, event.task, pod.role, pod.index, event.attempt, pod.node
                        )
                case records.AttemptEnded():
                    self._end(event, ran=bool(event.exit and event.exit.started_at))
        return bool(page.events)

    def _add(self, epoch: int, task: int, role: str, index: int, attempt: int, node: str) -> None:
        if (
            self._task not in (None, task)
            or self._attempt not in (None, attempt)
            or self._pod not in (None, role, f"{role}-{index}")
        ):
            return
        self._placed = True
        attempts = self._unread.setdefault((task, role, index), deque())
        # The latest attempts may have been ahead of the events.
        if not attempts or attempts[-1].key["attempt"] < attempt:
            key = dict(
                epoch=epoch, job=self._job, task=task, role=role, index=index, attempt=attempt
            )
            attempts.append(_Attempt(key, node))

    def _end(self, pod: records.PodStatus | records.AttemptEnded, ran: bool) -> None:
        attempts = self._unread.get((pod.task, pod.role, pod.index))
        if attempts and attempts[-1].key["attempt"] == pod.attempt:
            attempts[-1].ended, attempts[-1].ran = True, ran


def _batches(attempts: Sequence[_Attempt]) -> Iterator[Sequence[_Attempt]]:
    for first in range(0, len(attempts), _CURSORS_PER_CALL):
        yield attempts[first : first + _CURSORS_PER_CALL]
