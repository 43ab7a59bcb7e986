"""A command inside a running pod."""

import asyncio
from signal import Signals
from typing import Self

from rota import records
from rota.client._link import Capability
from rota.errors import RotaError

_LARGEST_SEND = 256 * 1024


class AsyncSession:
    """One `send` and one `receive` may wait at a time. It ends with its connection."""

    def __init__(self, capability: Capability) -> None:
        self._capability = capability

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Hangs a command up, and only detaches from the pod's own program."""
        self._capability.release()

    async def send(self, data: bytes = b"", *, end: bool = False) -> None:
        """Returns once the command has room for more. `end` closes its input."""
        for first in range(0, len(data), _LARGEST_SEND):
            piece = bytes(data[first : first + _LARGEST_SEND])
            await self._capability.call("send", input={"data": piece})
        if end:
            await self._capability.call("send", input={"end": True})

    async def signal(self, number: int) -> None:
        await self._capability.call("send", input={"signal": Signals(number).name[3:]})

    async def resize(self, rows: int, columns: int) -> None:
        await self._capability.call("send", input={"resize": {"rows": rows, "columns": columns}})

    async def receive(self) -> records.SessionOutput:
        """Waits for output. The last has an `exit_code`."""
        output: records.SessionOutput = await self._capability.call("receive")
        if output.problem:
            raise RotaError(output.problem)
        return output

    async def communicate(self, input: bytes = b"") -> tuple[int, bytes, bytes]:
        """Sends all the input, and returns the exit code, stdout and stderr."""
        sending = asyncio.ensure_future(self.send(input, end=True))
        out, err = bytearray(), bytearray()
        try:
            while True:
                output = await self.receive()
                out += output.out
                err += output.err
                if output.exit_code is not None:
                    return output.exit_code, bytes(out), bytes(err)
        finally:
            # A command need not read its input.
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)
