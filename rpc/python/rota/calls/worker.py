"""A warm worker: the program of a pool's pods."""

import faulthandler
import os
import select
import signal
import sys
import threading
import time
import traceback
from collections import OrderedDict
from typing import Any

from rota._target import Target
from rota.calls import payloads
from rota.calls.channel import Channel, encode
from rota.calls.preparation import Preparation
from rota.errors import RotaError

_CREDENTIAL = "ROTA_WORKER_CREDENTIAL"
_MOST_CLIENTS_REMEMBERED = 256
_NO_ACTOR = object()


class Line:
    """The connection, which a thread restores even while the main one runs a call."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._lock = threading.Lock()
        self._hello: dict[str, object] = {
            "job": int(os.environ["ROTA_JOB_ID"]),
            "task": int(os.environ["ROTA_INDEX"]),
            "attempt": int(os.environ["ROTA_ATTEMPT"]),
        }
        self._latest: dict[str, object] = {}
        self._result = b""
        self._channel = self._source = self._connect()
        threading.Thread(target=self._watch, name="rota-line", daemon=True).start()

    def receive(self) -> Any:
        while True:
            if self._source is not self._channel:
                self._source.socket.close()
                self._source = self._channel
            if self._source.received:
                return self._source.received.popleft()
            try:
                self._source.read()
            except (OSError, RotaError):
                self._restore(self._source)

    def say_ready(self) -> None:
        with self._lock:
            self._hello["ready"] = True
            self._send(encode(ready={}))

    def begin(self, job: int, client: str, number: int) -> bool:
        """False if the call came on a connection that is gone, and so will come again."""
        with self._lock:
            if self._source is not self._channel:
                return False
            self._latest = {"callsJob": job, "call": {"client": client, "number": number}}
            self._result = b""
            return True

    def finish(self, client: str, number: int, payload: bytes) -> None:
        with self._lock:
            self._result = encode(result={"client": client, "number": number, "payload": payload})
            self._send(self._result)

    def forget(self) -> None:
        with self._lock:
            self._latest, self._result = {}, b""

    def _send(self, message: bytes) -> None:
        try:
            self._channel.socket.sendall(message)
        except OSError:
            return  # The next hello makes up for it.

    def _watch(self) -> None:
        while True:
            channel = self._channel
            poll = select.poll()
            with self._lock:
                if channel is not self._channel:
                    continue
                poll.register(channel.socket, select.POLLRDHUP)
            # The main thread may replace the socket, and its number, during the wait.
            while channel is self._channel and not poll.poll(1000):
                pass
            self._restore(channel)

    def _restore(self, broken: Channel) -> None:
        with self._lock:
            if broken is self._channel:
                self._channel = self._connect()

    def _connect(self) -> Channel:
        pause = 0.02
        while True:
            try:
                channel = Channel(self._target)
                channel.socket.sendall(
                    encode(workerHello=self._hello | self._latest) + self._result
                )
                return channel
            except OSError as error:
                if pause == 0.02:
                    print(f"rota: {str(error).splitlines()[0]}; trying again", file=sys.stderr)
                time.sleep(pause)
                pause = min(pause * 2, 0.5)
            except RotaError as error:
                print(f"rota: {error}", file=sys.stderr)
                os._exit(1)


class Worker:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._preparation: Preparation | None = None
        self._job = 0
        self._actor: Any = _NO_ACTOR
        self._answers: OrderedDict[str, tuple[int, bytes]] = OrderedDict()

    def serve(self) -> None:
        while True:
            self._take(self._line.receive())

    def _take(self, message: Any) -> None:
        kind = message.which()
        if kind == "run":
            self._run(message.run)
        elif kind == "booked":
            self._book(message.booked)
        elif kind == "setup" and not self._preparation:
            # If it is stopped for taking too long, its output shows where.
            faulthandler.register(signal.SIGTERM, all_threads=False, chain=True)
            self._preparation = Preparation(bytes(message.setup.payload))
            faulthandler.unregister(signal.SIGTERM)
            self._line.say_ready()
        elif kind == "dismissed":
            sys.exit(f"rota: {message.dismissed.message}")

    def _book(self, booking: Any) -> None:
        if booking.job == 0:
            self._line.forget()
            return
        if self._preparation and booking.job != self._job:
            self._preparation.refresh()
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, booking.gpus))
        self._job = booking.job
        if len(booking.actor) > 0 and self._actor is _NO_ACTOR:
            make, args, kwargs = payloads.unpack_call(bytes(booking.actor))
            self._actor = make(*args, **kwargs)

    def _run(self, run: Any) -> None:
        call = run.id
        client, number = call.client, call.number
        if not self._line.begin(self._job, client, number):
            return
        if self._actor is _NO_ACTOR:
            self._line.finish(client, number, self._outcome_of(bytes(run.payload)))
            return
        # A call is sent again if its result was lost with the controller.
        if self._answers.get(client, (0,))[0] != number:
            self._answers.pop(client, None)
            self._answers[client] = number, self._outcome_of(bytes(run.payload))
            if len(self._answers) > _MOST_CLIENTS_REMEMBERED:
                self._answers.popitem(last=False)
        self._line.finish(client, *self._answers[client])

    def _outcome_of(self, payload: bytes) -> bytes:
        try:
            function, args, kwargs = payloads.unpack_call(payload)
            if self._actor is not _NO_ACTOR:
                function = getattr(self._actor, function)
            return payloads.pack_result(function(*args, **kwargs))
        except BaseException as error:
            return payloads.pack_error(error)


def _target() -> Target:
    controller = os.environ["ROTA_WORKER_CONTROLLER"]
    if controller.startswith("/"):
        return Target.find(home=controller)
    # The ssl module reads keys from files alone.
    bundle = os.memfd_create("credential")
    os.write(bundle, os.environ[_CREDENTIAL].encode())
    return Target.find(address=controller, credential=f"/proc/self/fd/{bundle}")


def main() -> None:
    os.environ.pop("PYTHONSAFEPATH", None)
    faulthandler.enable()
    try:
        Worker(Line(_target())).serve()
    except SystemExit as exit:
        print(exit, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    # A thread that the set-up or an actor has started must not keep the pod.
    os._exit(1)
