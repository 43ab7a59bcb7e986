"""Why a call has no result, other than by an exception of its own."""

from rota.errors import RotaError


class CallError(RotaError):
    """The call was ended from outside, or its exception cannot be brought back."""


class WorkerDied(CallError):
    """Its worker died on every try."""


class SetupFailed(CallError):
    """No worker could be set up. The message ends with the last of its output."""


class ActorDied(CallError):
    """The actor has ended, or could not be made."""


class PayloadError(CallError):
    """A function, argument or result cannot be pickled or unpickled, or is too large."""


class RemoteTraceback(Exception):
    """The `__cause__` of an exception that a call raised."""

    def __str__(self) -> str:
        return f"in a worker:\n{self.args[0]}"
