"""What a call and its outcome are as bytes. The controller never opens them."""

import io
import marshal
import pickle
import traceback
from collections import ChainMap
from collections.abc import Mapping, Sequence
from types import CodeType
from typing import Any

import cloudpickle

from rota.calls.errors import CallError, PayloadError, RemoteTraceback

MAX_PAYLOAD = 16 << 20

_RETURNED = b"r"
_RAISED = b"e"
_LENGTH_BYTES = 4


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    # cloudpickle drops a function's file name, and with it the lines of a traceback.
    dispatch_table = ChainMap(
        {CodeType: lambda code: (marshal.loads, (marshal.dumps(code),))},
        cloudpickle.Pickler.dispatch_table,
    )


def pack(value: object, what: str, repeatably: bool = False) -> bytes:
    """With `repeatably`, the same code gives the same bytes in any process."""
    packed = io.BytesIO()
    try:
        (cloudpickle.Pickler if repeatably else _Pickler)(packed).dump(value)
    except Exception as error:
        raise PayloadError(f"{what} cannot be pickled: {error}") from error
    return packed.getvalue()


def within_limit(payload: bytes, what: str) -> bytes:
    if len(payload) > MAX_PAYLOAD:
        raise PayloadError(
            f"{what} takes {len(payload):,} bytes when pickled, and the limit is 16 MiB",
            "Write large data to a file or a store, and pass its name.",
        )
    return payload


def pack_function(function: object) -> bytes:
    """Apart from the arguments, so that `map` pickles it once."""
    packed = within_limit(pack(function, "the function"), "the function")
    return len(packed).to_bytes(_LENGTH_BYTES) + packed


def pack_call(function: bytes, args: Sequence[object], kwargs: Mapping[str, object]) -> bytes:
    try:
        return within_limit(function + pack((args, kwargs), "an argument"), "the call")
    except PayloadError:
        for name, value in (*enumerate(args, 1), *kwargs.items()):
            pack(value, f"argument {name!r}")
        raise


def unpack_call(payload: bytes) -> tuple[Any, Sequence[object], dict[str, object]]:
    end = _LENGTH_BYTES + int.from_bytes(payload[:_LENGTH_BYTES])
    view = memoryview(payload)
    try:
        return pickle.loads(view[_LENGTH_BYTES:end]), *pickle.loads(view[end:])
    except Exception as error:
        hint = (
            "A module must be on every node, or go along with RuntimeEnv(upload=True).\n"
            "Workers have the sys.path of the executor's first call."
        )
        raise PayloadError(
            f"the worker cannot unpickle the call: {_described(error)}",
            hint if isinstance(error, ImportError) else "",
        ) from error


def pack_result(value: object) -> bytes:
    return within_limit(_RETURNED + pack(value, "the result"), "the result")


def pack_error(error: BaseException) -> bytes:
    # Its first frame is the worker's own.
    frames = error.__traceback__ and error.__traceback__.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))[-(1 << 20) :]
    try:
        packed = pack(error, "the exception")
    except PayloadError:
        packed = b""
    packed = packed if len(packed) < MAX_PAYLOAD // 2 else b""
    return _RAISED + pickle.dumps((packed, _described(error)[:1000], text))


def unpack_outcome(payload: bytes) -> tuple[Any, BaseException | None]:
    """The result, or else the exception."""
    body = memoryview(payload)[1:]
    if payload.startswith(_RETURNED):
        try:
            return pickle.loads(body), None
        except Exception as cause:
            failure = PayloadError(f"the result cannot be unpickled: {_described(cause)}")
            failure.__cause__ = cause
            return None, failure
    packed, described, text = pickle.loads(body)
    try:
        error = pickle.loads(packed)
    except Exception:
        error = None
    if not isinstance(error, BaseException):
        error = CallError(f"the call raised {described}", "It does not survive pickling.")
    error.__cause__ = RemoteTraceback(text)
    return None, error


def _described(error: BaseException) -> str:
    return traceback.format_exception_only(error)[-1].strip()
