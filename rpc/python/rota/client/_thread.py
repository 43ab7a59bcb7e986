"""The one thread on which all of a process's clients do their RPC.

KJ aborts the process if a promise or a capability is so much as freed on another thread.
"""

import asyncio
import atexit
import contextlib
import ctypes
import os
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Generator
from typing import Any, TypeVar

import capnp

T = TypeVar("T")

_READ_AHEAD = 256


class RpcThread:
    def __init__(self) -> None:
        self.loop = asyncio.SelectorEventLoop()
        self.sockets: set[socket.socket] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._kj = capnp.kj_loop()
        # Never freed: at exit and after a fork, the main thread would be the one to do it.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        asyncio.run_coroutine_threadsafe(self._kj.__aenter__(), self.loop)
        self.thread = threading.Thread(target=self.loop.run_forever, name="rota-rpc", daemon=True)
        self.thread.start()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Call on the thread."""
        task = self.loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def soon(self, action: Callable[[], object]) -> None:
        """Safe in a finalizer. Does nothing if the thread is another process's, or parked."""
        if self is _current:
            self.loop.call_soon_threadsafe(action)

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        """From any event loop."""
        if asyncio.get_running_loop() is self.loop:
            return await self.spawn(work)
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(self.run(work), self.loop)
        )


_current: RpcThread | None = None
_lock = threading.Lock()


def rpc_thread() -> RpcThread:
    global _current
    if sys.is_finalizing():
        raise RuntimeError("cannot call the controller while the interpreter shuts down")
    with _lock:
        if _current is None:
            _current = RpcThread()
        return _current


def block_on(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels the work."""
    thread = rpc_thread()
    if threading.current_thread() is thread.thread:
        work.close()
        raise RuntimeError("a finalizer cannot wait for the controller")
    future = asyncio.run_coroutine_threadsafe(thread.run(work), thread.loop)
    try:
        return future.result()
    finally:
        future.cancel()


def iterate(source: AsyncIterator[T]) -> Generator[T, None, None]:
    """Crosses between the threads once for all the items that are ready."""
    thread = rpc_thread()
    ready: asyncio.Queue[tuple[T] | Exception | None] = asyncio.Queue(_READ_AHEAD)

    async def produce() -> None:
        try:
            async for item in source:
                await ready.put((item,))
        except Exception as error:
            await ready.put(error)
        else:
            await ready.put(None)

    async def take() -> list[tuple[T] | Exception | None]:
        return [await ready.get(), *(ready.get_nowait() for _ in range(ready.qsize()))]

    producer = asyncio.run_coroutine_threadsafe(thread.run(produce()), thread.loop)
    try:
        while True:
            if rpc_thread() is not thread:
                raise RuntimeError("an iterator cannot be carried across a fork")
            for entry in block_on(take()):
                if entry is None:
                    return
                if isinstance(entry, Exception):
                    raise entry
                yield entry[0]
    finally:
        thread.soon(producer.cancel)


@atexit.register
def _park() -> None:
    """Python ends a daemon thread wherever it is, which KJ's frames would not survive."""
    global _current
    if _current is None:
        return
    parked = threading.Event()

    def stay() -> None:
        parked.set()
        threading.Event().wait()

    _current.soon(stay)
    parked.wait()
    _current = None


def _forget_parent() -> None:
    """A child that kept the sockets would keep its parent's attached jobs alive."""
    global _current, _lock
    for each in _current.sockets if _current else ():
        with contextlib.suppress(OSError):
            each.close()
    _current, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_forget_parent)
