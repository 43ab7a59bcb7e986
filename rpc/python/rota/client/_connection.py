"""One connection to the controller. Use it on the RPC thread only.

Capabilities and responses stay in `Connection._capabilities`, and out of the variables of any frame
that may raise: a traceback would carry them to another thread.
"""

import asyncio
import contextlib
import itertools
import socket
import ssl
from typing import Any, NamedTuple

import capnp

from rota._schemas import load
from rota._target import CONNECT_TIMEOUT, CONTROLLER_NAME, Target
from rota.client._thread import RpcThread
from rota.errors import Forbidden, RotaError

_ANY_SIZE = 2**60
_PIECE = 256 * 1024


class Disconnected(Exception):
    pass


class Answer(NamedTuple):
    reply: Any  # A copy, which any thread may read. None if the method returns nothing.
    capability: str | None  # The name under which the connection keeps one that came with it.


class Connection:
    def __init__(self, target: Target, thread: RpcThread) -> None:
        self.thread = thread
        self.ended = asyncio.Event()
        self._target = target
        self._capabilities: dict[str, Any] = {}
        self._numbers = itertools.count()
        self._sockets: list[socket.socket] = []
        self._tls_error: OSError | None = None

    async def open(self) -> None:
        """Raises NoController or BadCredential."""
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT if self._target.address else None):
                await self._start(await self._dial())
                await self._greet()
        except (Disconnected, OSError) as error:
            self.close()
            if isinstance(error, RotaError):
                raise
            raise self._explain(self._tls_error or error) from None

    def close(self) -> None:
        """Calls that wait then fail as they do when the controller goes."""
        self.ended.set()
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.thread.sockets.difference_update(self._sockets)

    async def call(self, capability: str, method: str, arguments: dict[str, Any]) -> Answer:
        if self.ended.is_set():
            raise Disconnected
        if capability == "admin" and capability not in self._capabilities:
            raise Forbidden("only an admin may do that")
        if capability not in self._capabilities:
            raise RotaError("the session is closed")
        try:
            return self._detach(await self._capabilities[capability]._send(method, **arguments))
        except capnp.KjException as error:
            if error.type == "DISCONNECTED" or self.ended.is_set():
                self.close()
                raise Disconnected from None
            if error.type == "UNIMPLEMENTED":
                raise RotaError(f"the controller is too old to have `{method}`") from None
            raise RotaError(f"the controller could not answer: {error.description}") from None

    def release(self, capability: str) -> None:
        self._capabilities.pop(capability, None)

    def _detach(self, response: Any) -> Answer:
        reply = name = None
        for field in response.schema.fields_list:
            if field.proto.slot.type.which() != "interface":
                reply = response._get_by_field(field).as_builder().as_reader()
            elif response._has_by_field(field) and not self.ended.is_set():
                name = field.proto.name
                if name not in ("user", "admin"):
                    name += str(next(self._numbers))
                self._capabilities[name] = response._get_by_field(field)
        return Answer(reply, name)

    def _own(self, new: socket.socket) -> socket.socket:
        self._sockets.append(new)
        self.thread.sockets.add(new)
        return new

    async def _dial(self) -> socket.socket:
        if not self._target.address:
            return self._own(self._target.connect_socket())
        # pycapnp's own TLS hides the alert that says why a credential was refused.
        context = self._target.ssl_context()
        tcp = self._own(await asyncio.to_thread(self._target.connect_socket))
        remote = await asyncio.open_connection(
            sock=tcp, ssl=context, server_hostname=CONTROLLER_NAME, limit=_PIECE
        )
        near, far = map(self._own, socket.socketpair())
        local = await asyncio.open_connection(sock=far, limit=_PIECE)
        self.thread.spawn(self._carry(remote[0], local[1]))
        self.thread.spawn(self._carry(local[0], remote[1]))
        return near

    async def _carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        try:
            while piece := await source.read(_PIECE):
                sink.write(piece)
                await sink.drain()
        except OSError as error:
            # The other direction may fail first, and only an alert names the cause.
            if not isinstance(self._tls_error, ssl.SSLError):
                self._tls_error = error
        finally:
            sink.close()
            with contextlib.suppress(OSError):
                await sink.wait_closed()

    async def _start(self, plain: socket.socket) -> None:
        started = asyncio.Event()
        self.thread.spawn(self._serve(plain, started))
        await started.wait()

    async def _serve(self, plain: socket.socket, started: asyncio.Event) -> None:
        """Is never cancelled, and lets no exception out."""
        with contextlib.suppress(capnp.KjException, OSError):
            stream = await capnp.AsyncIoStream.create_unix_connection(sock=plain)
            rpc = capnp.TwoPartyClient(stream, traversal_limit_in_words=_ANY_SIZE)
            self._capabilities["gateway"] = rpc.bootstrap().cast_as(load("api").Gateway)
            started.set()
            await rpc.on_disconnect()
        self.close()
        self._capabilities.clear()
        started.set()

    async def _greet(self) -> None:
        await self.call("gateway", "user", {})
        if (await self.call("user", "status", {})).reply.admin:
            await self.call("gateway", "admin", {})

    def _explain(self, error: Exception) -> RotaError:
        if isinstance(error, ssl.SSLError):
            return self._target.refusal_of(error) or self._target.unreachable(
                f"TLS failed: {error}"
            )
        if isinstance(error, TimeoutError):
            return self._target.unreachable("it does not answer")
        return self._target.unreachable("it closed the connection")
