"""A client's calls that have no outcome yet, and which of them may be sent."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

# The controller's limits for one connection.
_MOST_CALLS = 65_536
_MOST_BYTES = 64 << 20


@dataclass(slots=True, eq=False)
class Call:
    number: int
    job: int
    payload: bytes
    future: Future[Any]
    retries: int = 0
    to_actor: bool = False
    deaths: int = 0


class Ledger:
    """An actor has one call at a time, so its worker need only keep one result for a resend."""

    def __init__(self) -> None:
        self.sent: dict[int, Call] = {}
        self._unsent: deque[Call] = deque()
        self._behind: dict[int, deque[Call]] = {}  # By actor.
        self._sent_bytes = 0
        self._behind_calls = 0
        self._behind_bytes = 0

    def __bool__(self) -> bool:
        return bool(self.sent or self._unsent)

    def is_full(self) -> bool:
        return (
            bool(self._unsent)
            or self._behind_calls >= _MOST_CALLS
            or self._behind_bytes >= _MOST_BYTES
        )

    def add(self, call: Call) -> None:
        if call.job in self._behind:
            self._behind[call.job].append(call)
            self._count_behind(call, 1)
            return
        if call.to_actor:
            self._behind[call.job] = deque()
        self._unsent.append(call)

    def take_sendable(self) -> Iterator[Call]:
        while (
            self._unsent
            and len(self.sent) < _MOST_CALLS
            and self._sent_bytes + len(self._unsent[0].payload) <= _MOST_BYTES
        ):
            call = self._unsent.popleft()
            self.sent[call.number] = call
            self._sent_bytes += len(call.payload)
            yield call

    def settle(self, number: int) -> Call | None:
        """Takes out a call that was sent."""
        call = self.sent.pop(number, None)
        if call:
            self._sent_bytes -= len(call.payload)
            self._advance(call)
        return call

    def withdraw_unsent(self, is_meant: Callable[[Call], bool]) -> list[Call]:
        taken = []
        for job, calls in self._behind.items():
            taken += [call for call in calls if is_meant(call)]
            self._behind[job] = deque(call for call in calls if not is_meant(call))
        for call in taken:
            self._count_behind(call, -1)
        heads = [call for call in self._unsent if is_meant(call)]
        self._unsent = deque(call for call in self._unsent if not is_meant(call))
        for call in heads:
            self._advance(call)
        return heads + taken

    def withdraw(self, is_meant: Callable[[Call], bool]) -> list[Call]:
        """Sent or not."""
        unsent = self.withdraw_unsent(is_meant)
        sent = [call for call in self.sent.values() if is_meant(call)]
        for call in sent:
            self.settle(call.number)
        return sent + unsent

    def _advance(self, done: Call) -> None:
        if not done.to_actor:
            return
        if behind := self._behind[done.job]:
            self._count_behind(behind[0], -1)
            self._unsent.append(behind.popleft())
        else:
            del self._behind[done.job]

    def _count_behind(self, call: Call, sign: int) -> None:
        self._behind_calls += sign
        self._behind_bytes += sign * len(call.payload)
