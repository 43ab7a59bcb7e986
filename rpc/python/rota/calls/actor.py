"""An object that is kept in a worker."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NoReturn

from rota.calls import payloads
from rota.calls.courier import Courier


class Actor:
    """`actor.method(...)` returns a future. One client's calls run in the order of their making."""

    def __init__(self, courier: Courier, job_id: int, executor: object) -> None:
        self.job_id = job_id
        self._courier = courier
        self._executor = executor  # Which would shut down if it were collected.

    def call(self, method: str, /, *args: object, **kwargs: object) -> Future[Any]:
        """For a method whose name is one of this class's, or begins with an underscore."""
        payload = payloads.pack_call(payloads.pack_function(method), args, kwargs)
        return self._courier.call(self.job_id, payload, retries=0, to_actor=True)

    def kill(self) -> None:
        """Ends it, also if it is detached. Its calls that have no result fail."""
        self._courier.ask("close", job=self.job_id)

    def __getattr__(self, method: str) -> Callable[..., Future[Any]]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self.call, method)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an actor's handle cannot be sent; name the actor, and use find_actor")

    def __repr__(self) -> str:
        return f"<rota.Actor of job {self.job_id}>"
