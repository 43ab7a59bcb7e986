"""Calls to the controller, across its restarts. docs/rpc.md has the rules."""

import asyncio
import contextlib
import copy
import enum
import math
import secrets
import time
import weakref
from typing import Any

import capnp

from rota._schemas import load
from rota._shapes import SHAPES
from rota._target import Target
from rota.client._connection import Answer, Connection, Disconnected
from rota.client._thread import RpcThread, rpc_thread
from rota.errors import Invalid, NoController, OutcomeUnknown, RotaError

# The controller would hang up on a larger one, and the call would be resent for ever.
LARGEST_REQUEST = 16 << 20

_FIRST_PAUSE = 0.005
_LONGEST_PAUSE = 0.25

Request = dict[str, Any]


class Resend(enum.Enum):
    NEVER = enum.auto()
    WITH_PATIENCE = enum.auto()
    FOR_EVER = enum.auto()


class Link:
    """For any thread or event loop. Requests are in the schemas' spelling and units."""

    def __init__(self, target: Target, patience: float, was_there: bool = False) -> None:
        self.target = target
        self._was_there = was_there
        self._patience = patience
        self._closed = False
        self._dialers: dict[RpcThread, _Dialer] = {}

    def another(self) -> "Link":
        """To the same controller, which it waits for if this one would."""
        dialer = self._dialer()
        return Link(self.target, self._patience, dialer.was_there)

    async def call(
        self, method: str, request: Request | None, resend: Resend = Resend.WITH_PATIENCE
    ) -> Any:
        """Returns the reply as a record, or raises its refusal."""
        return _accepted(await self.call_raw(method, request, resend))

    async def call_raw(
        self, method: str, request: Request | None, resend: Resend = Resend.WITH_PATIENCE
    ) -> Any:
        _, answer = await self._send(method, request, resend)
        return answer.reply

    async def open(self, method: str, request: Request) -> tuple["Capability", Any]:
        """For a method that returns a capability besides its reply."""
        connection, answer = await self._send(method, request, Resend.NEVER)
        capability = Capability(self, connection, answer.capability or "")
        return capability, _accepted(answer.reply)

    async def attach(self) -> None:
        dialer = self._dialer()
        await dialer.thread.run(dialer.attach())

    async def shutdown(self) -> None:
        with contextlib.suppress(OutcomeUnknown):
            connection, _ = await self._send("shutdown", None, Resend.NEVER)
            await connection.thread.run(connection.ended.wait())

    def close(self) -> None:
        self._closed = True
        for dialer in list(self._dialers.values()):
            dialer.close()

    async def _send(
        self, method: str, request: Request | None, resend: Resend
    ) -> tuple[Connection, Answer]:
        api = load("api")
        name = "user" if method in api.User.schema.method_names else "admin"
        arguments = _encoded(api.User if name == "user" else api.Admin, method, request)
        dialer = self._dialer()
        return await dialer.thread.run(dialer.call(name, method, arguments, resend))

    def _dialer(self) -> "_Dialer":
        """After a fork there is a new thread, and the child is a client of its own."""
        if self._closed:
            raise RotaError("the client is closed")
        thread = rpc_thread()
        if thread not in self._dialers:
            dialer = _Dialer(self.target, self._patience, thread, self._was_there)
            weakref.finalize(self, dialer.close).atexit = False
            self._dialers.setdefault(thread, dialer)
        return self._dialers[thread]


class Capability:
    """A session or a backup, which ends with its connection."""

    def __init__(self, link: Link, connection: Connection, name: str) -> None:
        self._link = link  # Keeps the connection open.
        self._connection = connection
        self._name = name
        self.release = weakref.finalize(
            self, connection.thread.soon, lambda: connection.release(name)
        )

    async def call(self, method: str, **arguments: Request) -> Any:
        connection = self._connection
        if connection.thread is not rpc_thread():
            raise RuntimeError("a session cannot be carried across a fork")
        try:
            answer = await connection.thread.run(connection.call(self._name, method, arguments))
        except Disconnected:
            raise NoController(f"the controller {self._link.target} went away") from None
        return _accepted(answer.reply)


class _Dialer:
    """Keeps one connection, on the RPC thread."""

    def __init__(self, target: Target, patience: float, thread: RpcThread, was_there: bool) -> None:
        self.thread = thread
        self.was_there = was_there  # Only a controller that has answered is waited for.
        self._target = target
        self._patience = patience
        self._connection: Connection | None = None
        self._dialling: asyncio.Task[RotaError | None] | None = None
        self._attachment: Request | None = None
        self._closed = False

    def close(self) -> None:
        """From any thread."""
        self._closed = True
        if self._connection:
            self.thread.soon(self._connection.close)

    async def call(
        self, capability: str, method: str, arguments: Request, resend: Resend
    ) -> tuple[Connection, Answer]:
        patience = math.inf if resend is Resend.FOR_EVER else self._patience
        failure = NoController
        while True:
            connection = await self._connected(patience, failure)
            try:
                return connection, await connection.call(capability, method, arguments)
            except Disconnected:
                if resend is Resend.NEVER:
                    raise OutcomeUnknown(
                        f"the controller {self._target} went away before it answered",
                        "The request may have taken effect. Look before you send it again.",
                    ) from None
                if method == "submit":
                    failure = OutcomeUnknown

    async def attach(self) -> None:
        if not self._attachment:
            self._attachment = {"request": {"client": secrets.token_hex(16)}}
            self.thread.spawn(self._stay_attached())
        await self.call("user", "attach", self._attachment, Resend.WITH_PATIENCE)

    async def _stay_attached(self) -> None:
        """Also an idle client must come back after a restart, or its jobs are killed."""
        with contextlib.suppress(RotaError):
            while True:
                await (await self._connected(math.inf, NoController)).ended.wait()

    async def _connected(self, patience: float, failure: type[NoController]) -> Connection:
        deadline = time.monotonic() + patience
        pause = _FIRST_PAUSE
        while not self._closed:
            if self._connection and not self._connection.ended.is_set():
                return self._connection
            if not self._dialling or self._dialling.done():
                self._dialling = self.thread.spawn(self._dial())
            if not (error := await asyncio.shield(self._dialling)):
                continue
            if not self.was_there or not isinstance(error, NoController):
                raise copy.copy(error)
            if time.monotonic() >= deadline:
                raise failure(f"the controller {self._target} went away and has not come back")
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        raise RotaError("the client is closed")

    async def _dial(self) -> RotaError | None:
        connection = Connection(self._target, self.thread)
        try:
            await connection.open()
        except RotaError as error:
            return error
        if self._attachment:
            with contextlib.suppress(Disconnected):
                await connection.call("user", "attach", self._attachment)
        self._connection, self.was_there = connection, True
        if self._closed:
            connection.close()
        return None


def _encoded(interface: Any, method: str, request: Request | None) -> Request:
    if request is None:
        return {}
    schema = interface.schema.methods[method].param_type.fields["request"].schema
    message = capnp._MallocMessageBuilder().init_root(schema)
    try:
        message.from_dict(request)
    except (capnp.KjException, OverflowError, TypeError, UnicodeError):
        # KJ's own words would quote the value, which may be a secret.
        raise Invalid(f"an argument of `{method}` has the wrong type or is out of range") from None
    if message.total_size.word_count * 8 > LARGEST_REQUEST:
        raise Invalid("the request is larger than 16Mi", "Send it in parts.")
    return {"request": message}


def _accepted(reply: Any) -> Any:
    record = None if reply is None else SHAPES.decode(reply)
    if refusal := getattr(record, "refusal", None):
        raise refusal
    return record
