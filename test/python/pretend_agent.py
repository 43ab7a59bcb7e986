"""usage: pretend_agent.py HOST:PORT CREDENTIAL KIND

Joins as the node "pretend", and says that each pod runs. An `old` one lacks the call `sample`,
and a `wild` one answers it with figures that no machine has.
"""

import asyncio
import os
import ssl
import sys

import capnp
from cluster import REPOSITORY

address, credential, kind = sys.argv[1:]
schema = capnp.load(
    str(REPOSITORY / "plugins/remote/schema/agent.capnp"),
    imports=[str(REPOSITORY), os.path.dirname(capnp.__path__[0])],
)


class Old(schema.Agent.Server):
    def __init__(self, controller):
        self.controller = controller

    async def ping(self, **_):
        pass

    async def start(self, launch, **_):
        self.key = launch.key.to_dict()
        await self.controller.started(self.key, 1)


class Wild(Old):
    async def sample(self, _context, **_):
        _context.results.sample = {
            "pods": [{"key": self.key, "cpuTime": -(2**63), "memory": 2**63 - 1}],
            "gpus": [{"number": 0, "busy": 2**32 - 1, "memory": -1}],
        }


async def main():
    context = ssl.create_default_context(cafile=credential)
    context.check_hostname = False
    context.load_cert_chain(credential)
    context.set_alpn_protocols(["rota-node"])
    stream = await capnp.AsyncIoStream.create_connection(*address.split(":"), ssl=context)
    connection = capnp.TwoPartyClient(stream)
    controller = connection.bootstrap().cast_as(schema.Controller)
    await controller.join({"old": Old, "wild": Wild}[kind](controller))
    node = {"name": "pretend", "address": "localhost", "boot": "1", "gpus": [{"number": 0}]}
    await controller.found({"node": {**node, "capacity": {"cpu": 1000, "gpu": 1000}}})
    await connection.on_disconnect()


asyncio.run(capnp.run(main()))
