"""Functions and objects in warm workers."""

from rota.calls.actor import Actor
from rota.calls.errors import ActorDied, CallError, PayloadError, SetupFailed, WorkerDied
from rota.calls.executor import Executor
from rota.calls.runtime_env import RuntimeEnv

__all__ = [
    "Actor",
    "ActorDied",
    "CallError",
    "Executor",
    "PayloadError",
    "RuntimeEnv",
    "SetupFailed",
    "WorkerDied",
]
