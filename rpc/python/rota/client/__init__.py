"""Jobs and the cluster, for blocking code and for asyncio. docs/python.md is the manual."""

from rota.client._blocking import Client, Job, Session
from rota.client._client import AsyncClient
from rota.client._job import AsyncJob
from rota.client._lines import LogLine, Output
from rota.client._session import AsyncSession

__all__ = [
    "AsyncClient",
    "AsyncJob",
    "AsyncSession",
    "Client",
    "Job",
    "LogLine",
    "Output",
    "Session",
]
