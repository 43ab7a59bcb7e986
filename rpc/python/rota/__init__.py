"""Rota from Python: `Client` for jobs, and `Executor` for functions."""

from importlib import import_module
from typing import TYPE_CHECKING

from rota.errors import (
    BadCredential,
    EventsPruned,
    Forbidden,
    Invalid,
    JobFailed,
    NoController,
    NotFound,
    OutcomeUnknown,
    OutputLost,
    Refused,
    RotaError,
    Unavailable,
    WrongState,
)

__all__ = [
    "Actor",
    "ActorDied",
    "AsyncClient",
    "AsyncJob",
    "AsyncSession",
    "BadCredential",
    "CallError",
    "Client",
    "EventsPruned",
    "Executor",
    "Forbidden",
    "Invalid",
    "Job",
    "JobFailed",
    "NoController",
    "NotFound",
    "OutcomeUnknown",
    "OutputLost",
    "PayloadError",
    "Refused",
    "RotaError",
    "RuntimeEnv",
    "Session",
    "SetupFailed",
    "Unavailable",
    "WorkerDied",
    "WrongState",
    "records",
]

# Each half is imported at its first use, so that neither pays for the other.
if TYPE_CHECKING:
    from rota import records
    from rota.calls import (
        Actor,
        ActorDied,
        CallError,
        Executor,
        PayloadError,
        RuntimeEnv,
        SetupFailed,
        WorkerDied,
    )
    from rota.client import AsyncClient, AsyncJob, AsyncSession, Client, Job, Session
else:
    _OF_CLIENT = {"AsyncClient", "AsyncJob", "AsyncSession", "Client", "Job", "Session"}

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'rota' has no attribute {name!r}")
        if name == "records":
            return import_module("rota.records")
        value = getattr(import_module("rota.client" if name in _OF_CLIENT else "rota.calls"), name)
        globals()[name] = value
        return value

    def __dir__():
        return __all__
