"""The thread that takes an executor's calls to the controller, and completes their futures."""

from __future__ import annotations

import atexit
import itertools
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from rota._target import Target
from rota.calls.channel import encode
from rota.calls.errors import ActorDied, CallError, SetupFailed, WorkerDied
from rota.calls.ledger import Call, Ledger
from rota.calls.link import Link
from rota.calls.payloads import unpack_outcome
from rota.errors import Invalid, RotaError, raise_refusal, text_of

T = TypeVar("T")

_LONGEST_FAREWELL = 2.0
_MOST_UNSEEN_BYTES = 4 << 20
_BYTES_PER_CALL = 1024
_SETUP_HINT = "If only that node is at fault, leave it out with `exclude_nodes`."
_couriers: weakref.WeakSet[Courier] = weakref.WeakSet()


class CallFuture(Future[T]):
    def __init__(self, courier: Courier, number: int) -> None:
        super().__init__()
        self._courier = courier
        self.number = number

    def add_done_callback(self, fn: Callable[[Future[T]], object]) -> None:
        def guarded(future: Future[T]) -> None:
            try:
                fn(future)
            except SystemExit as error:
                # It would end the courier's thread, and every other call with it.
                raise RuntimeError("a callback cannot exit the program") from error

        super().add_done_callback(guarded)

    def cancel(self) -> bool:
        """Asks the controller, since only it knows whether the call has begun."""
        if not (self.done() or self.running()) and self._courier.is_connected:
            self._courier.cancel({self.number})
        return self.cancelled()


class Courier:
    """Its public methods are for any thread, also its own, where futures' callbacks run.

    Others only append to its inbox, so that Ctrl-C cannot leave anything half done.
    """

    def __init__(self, target: Target, patience: float) -> None:
        self.client = os.urandom(16).hex()
        self.attached_jobs: set[int] = set()
        self.ended_jobs: set[int] = set()
        self.is_connected = True
        self._link = Link(target, self.client, patience)
        self._ledger = Ledger()
        self._numbers = itertools.count(1)
        self._inbox: deque[Call | Callable[[], object]] = deque()
        self._asleep = False
        self._unseen_bytes = 0  # Posted since the thread last judged whether there is room.
        self._requests: dict[int, tuple[bytes, Future[Any]]] = {}
        self._has_room = threading.Event()
        self._has_room.set()
        self._closing = False
        self._abandoned = False
        self._end: BaseException | None = None
        self._pid = os.getpid()
        self._thread = threading.Thread(target=self._run, name="rota-calls", daemon=True)
        self._thread.start()
        _couriers.add(self)

    def new_number(self) -> int:
        return next(self._numbers)

    def call(self, job: int, payload: bytes, retries: int, to_actor: bool) -> CallFuture[Any]:
        self.check_open()
        self._unseen_bytes += len(payload) + _BYTES_PER_CALL
        if self._unseen_bytes > _MOST_UNSEEN_BYTES or not self._has_room.is_set():
            self._wait_for_room()
        future: CallFuture[Any] = CallFuture(self, self.new_number())
        self._post(Call(future.number, job, payload, future, retries, to_actor))
        return future

    def ask(self, member: str, **fields: object) -> int:
        """Sends a request, and returns the job of its answer."""
        self.check_open()
        answer: Future[Any] = Future()
        self._post(partial(self._send_request, answer, member, fields))
        reader = self._await(answer)
        if reader._has("refusal"):
            raise_refusal(reader.refusal)
        return int(reader.job)

    def cancel(self, numbers: Collection[int] | None, wait_for_answer: bool = True) -> None:
        """Those of these calls, or of all, that have not begun."""
        done: Future[None] = Future()
        self._post(partial(self._cancel, numbers, done))
        # After an end, every call has failed with it.
        with suppress(RotaError):
            if wait_for_answer:
                self._await(done)

    def close(self, join: bool) -> None:
        """Once every call has an outcome."""
        self._closing = True
        self._post(lambda: None)
        if join and threading.current_thread() is not self._thread:
            self._thread.join()

    def abandon(self) -> None:
        """Ends the calls that wait or run."""
        self._abandoned = True
        self.close(join=False)
        if threading.current_thread() is not self._thread:
            self._thread.join(_LONGEST_FAREWELL)

    def check_open(self) -> None:
        if os.getpid() != self._pid:
            raise RuntimeError("an executor cannot be used after a fork; make another")
        if self._closing:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if self._end:
            raise self._end

    def _wait_for_room(self) -> None:
        self._unseen_bytes = 0
        if threading.current_thread() is not self._thread:
            caught_up: Future[None] = Future()
            self._post(self._send_what_fits)
            self._post(partial(caught_up.set_result, None))
            self._await(caught_up)
            self._has_room.wait()

    def _post(self, item: Call | Callable[[], object]) -> None:
        self._inbox.append(item)
        if self._end:
            self._fail_inbox()
        elif self._asleep:
            self._link.wake()

    def _await(self, answer: Future[T]) -> T:
        while not answer.done():
            if self._end:
                raise self._end
            if threading.current_thread() is self._thread:
                self._step()
            else:
                wait([answer], timeout=1)
        return answer.result()

    # The rest runs on the courier's thread.

    def _run(self) -> None:
        try:
            while not (self._abandoned or (self._closing and not (self._ledger or self._inbox))):
                self._step()
            self._say_farewell()
            end: BaseException = CallError("the executor was shut down before the call ended")
        except BaseException as error:
            end = error
        self._end = end
        self._link.close()
        self._has_room.set()
        for call in self._ledger.withdraw(lambda _: True):
            call.future.set_exception(end)
        for _, answer in self._requests.values():
            answer.set_exception(end)
        self._fail_inbox()

    def _say_farewell(self) -> None:
        answers: list[Future[Any]] = []
        for job in tuple(self.attached_jobs - self.ended_jobs):
            answers.append(Future())
            self._send_request(answers[-1], "close", {"job": job})
        # If the controller is away, it ends the jobs itself.
        self._abandoned = True
        for answer in answers:
            self._await(answer)

    def _fail_inbox(self) -> None:
        while True:
            try:
                item = self._inbox.popleft()
            except IndexError:
                return
            if isinstance(item, Call):
                item.future.set_exception(self._end)

    def _step(self) -> None:
        """Does what there is to do, or else waits. A callback may enter it again."""
        busy = bool(self._inbox)
        while self._inbox:
            item = self._inbox.popleft()
            if isinstance(item, Call):
                self._ledger.add(item)
            else:
                item()
        while (message := self._link.next_message()) is not None:
            busy = True
            self._receive(message)
        self._send_what_fits()
        self._asleep = not busy
        try:
            self._link.turn(wait=not (busy or self._inbox))
        except OSError:
            self._reconnect()
        self._asleep = False

    def _send_what_fits(self) -> None:
        for call in self._ledger.take_sendable():
            self._send(call)
        if self._ledger.is_full():
            self._has_room.clear()
        elif not self._has_room.is_set():
            self._has_room.set()

    def _reconnect(self) -> None:
        self._asleep = False
        self._has_room.clear()
        self.is_connected = False
        self._link.reconnect(lambda: not self._abandoned)
        self.is_connected = True
        for call in self._ledger.sent.values():
            self._send(call)
        for message, _ in self._requests.values():
            self._link.send(message)

    def _send(self, call: Call, urgent: bool = False) -> None:
        fields = {"job": call.job, "number": call.number, "payload": call.payload}
        self._link.send(encode(call=fields | {"urgent": True} if urgent else fields))

    def _send_request(self, answer: Future[Any], member: str, fields: dict[str, object]) -> None:
        number = self.new_number()
        try:
            message = encode(**{member: {"request": number, **fields}})
        except Exception as error:
            answer.set_exception(Invalid(f"the request has a value of the wrong type: {error}"))
            return
        self._requests[number] = message, answer
        self._link.send(message)

    def _cancel(self, numbers: Collection[int] | None, done: Future[None]) -> None:
        def is_meant(call: Call) -> bool:
            return numbers is None or call.number in numbers

        def answered(answer: Future[Any]) -> None:
            for number in () if answer.exception() else answer.result().cancelled:
                if call := self._ledger.settle(number):
                    _mark_cancelled(call)
            done.set_result(None)

        for call in self._ledger.withdraw_unsent(is_meant):
            _mark_cancelled(call)
        sent = self._ledger.sent
        # One that is said to run stays so, also while it waits for another try.
        pending = [n for n in numbers or sent if n in sent and not sent[n].future.running()]
        answer: Future[Any] = Future()
        answer.add_done_callback(answered)
        self._send_request(answer, "cancel", {"numbers": pending})

    def _receive(self, message: Any) -> None:
        kind = message.which()
        if kind == "result":
            result = message.result
            if call := self._ledger.settle(result.number):
                value, error = unpack_outcome(bytes(result.payload))
                if error is None:
                    call.future.set_result(value)
                else:
                    call.future.set_exception(error)
        elif kind == "answer":
            if request := self._requests.pop(message.answer.request, None):
                request[1].set_result(message.answer)
        elif kind == "started":
            for number in message.started.numbers:
                if (call := self._ledger.sent.get(number)) and not call.future.running():
                    call.future.set_running_or_notify_cancel()
        elif kind == "lost":
            self._retry(message.lost)
        elif kind == "failed":
            for number in message.failed.numbers:
                if call := self._ledger.settle(number):
                    call.future.set_exception(
                        SetupFailed(text_of(message.failed, "message"), _SETUP_HINT)
                    )
        elif kind == "ended":
            job, text = message.ended.job, text_of(message.ended, "message")
            self.ended_jobs.add(job)
            for call in self._ledger.withdraw(lambda call: call.job == job):
                call.future.set_exception((ActorDied if call.to_actor else CallError)(text))

    def _retry(self, lost: Any) -> None:
        call = self._ledger.sent.get(lost.number)
        if call is None:
            return
        call.deaths += lost.charged
        if call.deaths <= call.retries:
            self._send(call, urgent=True)
            return
        self._ledger.settle(call.number)
        tries = "its only try" if call.deaths == 1 else f"each of {call.deaths} tries"
        call.future.set_exception(
            WorkerDied(f"the call's worker died on {tries}: {text_of(lost, 'message')}")
        )


def _mark_cancelled(call: Call) -> None:
    if Future.cancel(call.future):
        call.future.set_running_or_notify_cancel()
    else:
        call.future.set_exception(CallError("the call was cancelled between two tries"))


@atexit.register
def _abandon_all() -> None:
    for courier in list(_couriers):
        courier.abandon()


def _disown_all() -> None:
    # Or the calls would outlive their client for as long as a child of it does.
    for courier in list(_couriers):
        courier._link.close()
    _couriers.clear()


os.register_at_fork(after_in_child=_disown_all)
