"""What the package raises. A timeout is the built-in TimeoutError."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from collections.abc import Sequence

    from rota.records import Explanation


class RotaError(Exception):
    """`message` says what happened, and `hint`, which may be empty, what to try."""

    def __init__(self, message: str = "", hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return "\n  ".join([self.message, *self.hint.splitlines()])


class Refused(RotaError):
    """An expected failure. Nothing changed, except for the other jobs of a call for many."""

    #: Of such a call, each job's id or refusal, in the order given.
    results: Sequence[int | Refused] = ()


class Invalid(Refused, ValueError):
    """The request or the job is wrong in itself."""


class NotFound(Refused, LookupError):
    """There is no such job, pod, node, secret or credential."""


class Forbidden(Refused):
    """The caller may not do that."""


class WrongState(Refused):
    """The state of the job or the node forbids it."""


class Unavailable(Refused):
    """The same request may succeed later."""


class BadCredential(RotaError):
    """The credential cannot be read, or one side does not trust the other."""


class NoController(RotaError, ConnectionError):
    """No controller answers."""


class OutcomeUnknown(NoController):
    """The controller went away with the request, which may have taken effect."""


class OutputLost(RotaError):
    """Some of a job's output cannot be read."""


class EventsPruned(RotaError):
    """Events that were asked for are no longer in the log."""


class JobFailed(RotaError):
    """A job ended without reaching what was waited for."""

    def __init__(self, why: Explanation) -> None:
        super().__init__(
            f"job {why.id} {why.state} ({why.reason}): {why.message}",
            "\n".join([*why.details, *why.last_lines, why.hint]).strip("\n"),
        )
        self.args = (why,)  # For pickle.
        self.why = why
        self.exit_code = why.failure.exit_code if why.failure else None


# In the order of RefusalKind.
_REFUSALS = (Invalid, NotFound, Forbidden, WrongState, Unavailable)


def text_of(reader: Any, field: str | int) -> str:
    """A Text field or list item. Bytes that are not UTF-8 become U+FFFD, as in `--json`."""
    try:
        text: str = reader[field] if isinstance(field, int) else reader._get(field)
    except UnicodeDecodeError as error:
        # pycapnp has no other way to the bytes.
        return error.object.decode(errors="replace")
    return text


def error_of(refusal: Any) -> Refused:
    """The exception for a reader of a Refusal."""
    kind = _REFUSALS[refusal.kind.raw] if refusal.kind.raw < len(_REFUSALS) else Refused
    return kind(text_of(refusal, "message"), text_of(refusal, "hint"))


def raise_refusal(refusal: Any) -> NoReturn:
    raise error_of(refusal)
