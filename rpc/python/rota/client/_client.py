"""The client for asyncio. The blocking one is made from it."""

import builtins
import operator
import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Literal, Self, SupportsIndex

from rota import records
from rota._shapes import SHAPES
from rota._target import Target
from rota.client._backup import back_up
from rota.client._batches import control
from rota.client._events import read_events
from rota.client._job import AsyncJob, microseconds
from rota.client._lines import Printer
from rota.client._link import Link, Request, Resend
from rota.client._submission import JobSource, as_list, read_job, read_jobs, submit_specs
from rota.errors import Invalid

_JOBS_PER_PAGE = 1000


class AsyncClient:
    """Connects at its first call, or in `async with`. Any event loop may use it.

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
        self._link = Link(Target.find(home, address, credential), patience)

    def __repr__(self) -> str:
        return f"<AsyncClient of the controller {self._link.target}>"

    async def __aenter__(self) -> Self:
        await self.status()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kills its attached jobs, and fails the calls that wait."""
        self._link.close()

    async def status(self, *, digest: bool = False) -> records.ControllerStatus:
        reply: records.ControllerStatus = await self._link.call("status", {"digest": digest})
        return reply

    def job(self, id: SupportsIndex) -> AsyncJob:
        """A handle on an existing job. Asks the controller nothing."""
        return AsyncJob(self._link, operator.index(id))

    async def submit(
        self,
        job: JobSource | None = None,
        /,
        *,
        key: str | None = None,
        attached: bool = False,
        on_host: bool = False,
        **fields: object,
    ) -> AsyncJob:
        """Returns once the job is on disk. `fields` are a job file's, and replace those of `job`.

        The same `key` gives the same job again. An `attached` job ends with this client.
        """
        spec = await read_job(self._link, job, fields, on_host)
        return self.job(*await submit_specs(self._link, [spec], [key], attached))

    async def submit_many(
        self,
        jobs: Iterable[JobSource],
        /,
        *,
        keys: Sequence[str] | None = None,
        attached: bool = False,
        on_host: bool = False,
    ) -> builtins.list[AsyncJob]:
        """They share syncs. If one cannot be read, none is submitted."""
        sources = as_list(jobs)
        if keys is not None and len(keys) != len(sources):
            raise Invalid(f"there are {len(sources)} jobs and {len(keys)} keys")
        specs = await read_jobs(self._link, sources, on_host)
        ids = await submit_specs(self._link, specs, keys or [None] * len(specs), attached)
        return [self.job(id) for id in ids]

    async def dry_run(
        self, job: JobSource | None = None, /, *, on_host: bool = False, **fields: object
    ) -> records.JobSpec:
        """What `submit` would send, with its defaults filled in."""
        spec: records.JobSpec = SHAPES.decode(await read_job(self._link, job, fields, on_host))
        return spec

    async def run(
        self, job: JobSource | None = None, /, *, on_host: bool = False, **fields: object
    ) -> AsyncJob:
        """Prints the job's output until it finishes, or raises JobFailed. Cancelling kills it."""
        owner = self._another()
        try:
            running = await owner.submit(job, key=None, attached=True, on_host=on_host, **fields)
            printer = Printer((await running.show()).spec)
            async for piece in running.output(follow=True):
                printer.print(piece)
            await running.wait()
        finally:
            owner.close()
        return self.job(running)

    async def list(
        self,
        *,
        all: bool = False,
        user: str = "",
        queue: str = "",
        state: str = "",
        after: int = 0,
        limit: int | None = None,
    ) -> builtins.list[records.JobSummary]:
        """Unfinished jobs by id. `all`, or an ended state, adds history."""
        jobs: list[records.JobSummary] = []
        request: Request = {"all": all, "owner": user, "queue": queue, "state": state}
        next_id: int | None = after
        while next_id is not None and len(jobs) != limit:
            count = _JOBS_PER_PAGE if limit is None else min(_JOBS_PER_PAGE, limit - len(jobs))
            page = await self._link.call("list", {**request, "after": next_id, "limit": count})
            jobs += page.jobs
            next_id = page.next
        return jobs

    def events(self, *, after: int = 0, follow: bool = False) -> AsyncIterator[records.Event]:
        """The whole cluster's, after a log position such as `status().position`."""
        return read_events(self._link, None, after, follow)

    async def kill(self, *jobs: SupportsIndex) -> None:
        """Like the next four, takes ids or handles. Each is accepted or refused alone."""
        await control(self._link, "kill", jobs)

    async def pause(self, *jobs: SupportsIndex) -> None:
        await control(self._link, "pause", jobs)

    async def resume(self, *jobs: SupportsIndex) -> None:
        await control(self._link, "resume", jobs)

    async def approve(self, *jobs: SupportsIndex) -> None:
        await control(self._link, "approve", jobs)

    async def retry(self, *jobs: SupportsIndex) -> None:
        await control(self._link, "retry", jobs)

    async def nodes(self) -> builtins.list[records.NodeStatus]:
        reply: records.NodesReply = await self._link.call("nodes", {})
        return reply.nodes

    async def queues(self) -> builtins.list[records.QueueStatus]:
        reply: records.QueuesReply = await self._link.call("queues", {})
        return reply.queues

    async def usage(self) -> builtins.list[records.UsageStatus]:
        """GPU-hours and CPU-hours, by user and queue."""
        reply: records.QueuesReply = await self._link.call("queues", {})
        return reply.usage

    async def demand(self) -> builtins.list[records.Demand]:
        reply: records.DemandReply = await self._link.call("demand", {})
        return reply.demand

    async def holders(self, *nodes: str) -> builtins.list[records.Holder]:
        """The pods on those nodes, or on all up to 5,000, with what they have booked and use."""
        request = {"nodes": [*nodes], "fresh": True}
        reply: records.HoldersReply = await self._link.call("holders", request)
        return reply.holders

    async def dashboard(self) -> str:
        """A link that opens the dashboard once, logged in as this client's user."""
        reply: records.LoginReply = await self._link.call("login", {})
        return reply.url

    async def secrets(self) -> builtins.list[records.SecretName]:
        reply: records.SecretsReply = await self._link.call("secrets", {})
        return reply.secrets

    async def set_secret(
        self, name: str, settings: Mapping[str, str], *, shared: bool = False
    ) -> None:
        """Stores the settings of an rclone remote, `type` among them."""
        pairs = [{"name": key, "value": value} for key, value in settings.items()]
        request = {"secret": {"name": name, "settings": pairs}, "shared": shared}
        await self._link.call("changeSecret", request, Resend.NEVER)

    async def delete_secret(self, name: str, *, shared: bool = False) -> None:
        request = {"secret": {"name": name}, "remove": True, "shared": shared}
        await self._link.call("changeSecret", request, Resend.NEVER)

    async def drain(self, *nodes: str, note: str = "") -> None:
        """Places nothing new there. This and all that follow are for admins."""
        await self._control_nodes("drain", nodes, note)

    async def disable(self, *nodes: str, note: str = "") -> None:
        """Also evicts their pods."""
        await self._control_nodes("disable", nodes, note)

    async def enable(self, *nodes: str, note: str = "") -> None:
        await self._control_nodes("enable", nodes, note)

    async def create_credential(
        self,
        name: str,
        role: Literal["user", "admin", "node"] = "user",
        *,
        lifetime: timedelta | float | None = None,
    ) -> records.CredentialReply:
        """Its `bundle` is the content of the credential's file."""
        request: Request = {"name": name, "role": role}
        if lifetime is not None:
            request["lifetime"] = microseconds(lifetime)
        reply: records.CredentialReply = await self._link.call(
            "createCredential", request, Resend.NEVER
        )
        return reply

    async def credentials(self) -> builtins.list[records.Credential]:
        reply: records.CredentialsReply = await self._link.call("credentials", {})
        return reply.credentials

    async def revoke_credentials(
        self, *, serial: str = "", user: str = "", node: str = ""
    ) -> builtins.list[records.Credential]:
        """One by its serial, or all of a user's or a node's. Returns those that it revoked."""
        request = {"serial": serial, "user": user, "node": node}
        reply: records.CredentialsReply = await self._link.call(
            "revokeCredentials", request, Resend.NEVER
        )
        return reply.credentials

    async def backup(self, folder: str | os.PathLike[str]) -> records.BackupReply:
        """Copies the store, with every secret, into a new or empty folder."""
        return await back_up(self._link, Path(folder).absolute())

    async def shutdown(self) -> None:
        """Stops the controller, and no pod."""
        await self._link.shutdown()

    async def _control_nodes(self, action: str, nodes: Sequence[str], note: str) -> None:
        request = {"action": action, "nodes": [*nodes], "note": note}
        await self._link.call("controlNodes", request, Resend.NEVER)

    def _another(self) -> "AsyncClient":
        """With a connection of its own, whose end kills only the jobs that are attached to it."""
        other = object.__new__(AsyncClient)
        other._link = self._link.another()
        return other
