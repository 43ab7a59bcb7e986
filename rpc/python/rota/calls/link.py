"""A client's connection to the broker, through restarts of the controller."""

import os
import select
import time
from collections.abc import Callable
from typing import Any

from rota._target import CONNECT_TIMEOUT, Target
from rota.calls.channel import Channel, encode
from rota.errors import NoController, raise_refusal

_WRITE_SIZE = 1 << 18
_BETWEEN_TRIES = 0.05


class Link:
    """Only `wake` is for other threads than the one that turns it."""

    def __init__(self, target: Target, client: str, patience: float) -> None:
        self._target = target
        self._hello = encode(callerHello={"client": client})
        self._patience = patience
        self._unsent = bytearray()
        self._channel = self._connect()
        self._bell = os.fdopen(os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK), "r+b", 0)
        self._listen()

    def wake(self) -> None:
        self._bell.write(b"\1\0\0\0\0\0\0\0")

    def send(self, message: bytes) -> None:
        self._unsent += message

    def next_message(self) -> Any | None:
        received = self._channel.received
        return received.popleft() if received else None

    def turn(self, wait: bool) -> None:
        """Writes what it can, and may wait for news or a `wake`. Raises OSError once broken."""
        while self._unsent and (taken := self._channel.write(self._unsent[:_WRITE_SIZE])):
            del self._unsent[:taken]
        wanted = select.POLLIN | (select.POLLOUT if self._unsent else 0)
        self._poll.modify(self._channel.socket, wanted)
        for descriptor, _ in self._poll.poll(None if wait else 0):
            if descriptor == self._bell.fileno():
                self._bell.read(8)
            else:
                self._channel.read()

    def reconnect(self, is_wanted: Callable[[], bool]) -> None:
        """What was unsent is dropped. Raises NoController when its patience ends."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                channel = self._connect()
                break
            except OSError:
                if time.monotonic() > deadline or not is_wanted():
                    raise
                time.sleep(_BETWEEN_TRIES)
        self._channel.socket.close()
        self._channel = channel
        self._unsent.clear()
        self._listen()

    def close(self) -> None:
        """The bell stays until this is collected, since any thread may still ring it."""
        self._channel.socket.close()

    def __del__(self) -> None:
        if hasattr(self, "_bell"):
            self._bell.close()

    def _connect(self) -> Channel:
        channel = None
        try:
            channel = Channel(self._target)
            channel.socket.settimeout(CONNECT_TIMEOUT)
            channel.socket.sendall(self._hello)
            while not channel.received:
                channel.read()
            welcome = channel.received.popleft().answer
            if welcome._has("refusal"):
                raise_refusal(welcome.refusal)
            channel.socket.setblocking(False)
            return channel
        except BaseException as error:
            if channel:
                channel.socket.close()
            if isinstance(error, OSError) and not isinstance(error, NoController):
                raise self._target.unreachable(error) from None
            raise

    def _listen(self) -> None:
        self._poll = select.poll()
        self._poll.register(self._channel.socket, select.POLLIN)
        self._poll.register(self._bell, select.POLLIN)
