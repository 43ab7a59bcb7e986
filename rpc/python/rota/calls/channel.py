"""A connection that carries the messages of rpc/schema/calls.capnp."""

import socket
import ssl
import struct
from collections import deque
from collections.abc import Mapping
from typing import Any

from rota import _schemas
from rota._target import CONNECT_TIMEOUT, CONTROLLER_NAME, Target

_WORD = 8
_READ_SIZE = 1 << 16


def encode(**member: Mapping[str, object]) -> bytes:
    """A ToBroker with that one member."""
    [(kind, fields)] = member.items()
    message = _schemas.load("calls").ToBroker.new_message(64)
    body = message.init(kind)
    # pycapnp takes ten times as long to fill it from a dict.
    for name, value in fields.items():
        setattr(body, name, value)
    encoded: bytes = message.to_bytes()
    return encoded


class Channel:
    """For one thread at a time. Any failure is an OSError, or a RotaError if it will last."""

    def __init__(self, target: Target) -> None:
        self.received: deque[Any] = deque()
        self._target = target
        self._type = _schemas.load("calls").FromBroker
        self._unread = bytearray()
        self.socket = target.connect_socket("calls.sock")
        if target.address:
            try:
                self._shake_hands()
            except BaseException as error:
                self.socket.close()
                self._raise_if_lasting(error)
                raise

    def read(self) -> None:
        """Reads once, and adds the messages that are then whole to `received`."""
        try:
            data = self.socket.recv(_READ_SIZE)
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            return
        except ssl.SSLError as error:
            self._raise_if_lasting(error)
            raise
        if not data:
            raise ConnectionResetError("the controller closed the connection")
        self._unread += data
        while size := _size_of_first(self._unread):
            message = bytes(self._unread[:size])
            del self._unread[:size]
            self.received.extend(self._type.read_multiple_bytes(message))

    def write(self, data: bytes | bytearray | memoryview) -> int:
        """For a socket that does not block: how many bytes it took."""
        try:
            return self.socket.send(data, 0 if self._target.address else socket.MSG_NOSIGNAL)
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            return 0

    def _shake_hands(self) -> None:
        context = self._target.ssl_context()
        context.set_alpn_protocols(["rota-calls"])
        self.socket.settimeout(CONNECT_TIMEOUT)
        secured = context.wrap_socket(self.socket, server_hostname=CONTROLLER_NAME)
        self.socket = secured
        secured.settimeout(None)
        if secured.selected_alpn_protocol() is None:
            raise self._target.unreachable("it is too old to run Python calls")

    def _raise_if_lasting(self, error: BaseException) -> None:
        if isinstance(error, ssl.SSLError) and (refusal := self._target.refusal_of(error)):
            raise refusal from None


def _size_of_first(data: bytearray) -> int:
    """Of the first message, or 0 until it is whole. pycapnp cannot tell that without waiting."""
    if len(data) < _WORD:
        return 0
    segments = int.from_bytes(data[:4], "little") + 1
    header = (segments // 2 + 1) * _WORD
    if len(data) < header:
        return 0
    size: int = header + _WORD * sum(struct.unpack_from(f"<{segments}I", data, 4))
    return size if size <= len(data) else 0
