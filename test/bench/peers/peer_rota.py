"""Rota, as built: one rotad with its own node, driven by `rota` and by the C++ client."""

import json
import os
import socket
import uuid
from pathlib import Path

from .harness import CLIENTS, SLOTS, Batch, Peer, PeerError, wait_for

REPOSITORY = Path(__file__).resolve().parents[3]
PROGRAMS = Path(os.environ.get("ROTA_BIN", REPOSITORY / "build/release/bin")).resolve()
CLIENT = PROGRAMS.parent / "test/bin/rota-bench-client"


class Rota(Peer):
    name = "rota"
    pipelines = True

    @staticmethod
    def install() -> None:
        for program in (PROGRAMS / "rota", PROGRAMS / "rotad", CLIENT):
            if not program.exists():
                raise PeerError(f"there is no {program}. test/bench/run builds it")

    def rota(self, *words: str) -> str:
        return self.call(PROGRAMS / "rota", *words)

    def version(self) -> str:
        return f"Rota {json.loads(self.rota('status', '--json'))['version']}"

    def start(self) -> None:
        self.env["ROTA_HOME"] = str(self.directory / "home")
        # No peer manages cgroups, and Rota uses any that it finds. The mount is the sandbox's own.
        self.call("mount", "-t", "tmpfs", "-o", "ro", "none", "/sys/fs/cgroup")
        self.start_controller()
        wait_for(
            "a ready node",
            lambda: any(
                node["state"] == "ready" for node in json.loads(self.rota("nodes", "--json"))
            ),
        )

    def start_controller(self) -> None:
        def listening() -> bool:
            with socket.socket(socket.AF_UNIX) as link:
                link.connect(f"{self.env['ROTA_HOME']}/rota.sock")
            return True

        node = ["--cpus", str(SLOTS), "--gpus", "0", "--address", "127.0.0.1"]
        self.controller = self.spawn("rotad", PROGRAMS / "rotad", *node)
        wait_for("rotad", listening, every=0.005)

    def submit_held(self) -> str:
        # The node has no GPU. Unlike a suspended job, this one is in the scheduler's queue.
        name = uuid.uuid4().hex
        self.rota("submit", "--name", name, "--gpus", "1", "--", "/bin/true")
        return name

    def queued(self) -> set[str]:
        return {job["name"] for job in json.loads(self.rota("list", "--state", "queued", "--json"))}

    def fill(self, jobs: int, seconds: int, in_flight: int = 1) -> tuple[list[str], float]:
        sizes = map(str, (CLIENTS, in_flight, jobs, seconds))
        took, *names = self.call(CLIENT, "queue", *sizes).split()
        return names, len(names) / float(took)

    def run_attached(self, *argv: str) -> None:
        self.rota("run", "--", *argv)

    def batches(self) -> list[Batch]:
        def array(jobs: int) -> None:
            job = self.rota("submit", "--array", f"1-{jobs}", "--", "/bin/true")
            self.rota("wait", job.strip())

        return [
            Batch("jobs", lambda jobs: self.call(CLIENT, "run", str(jobs)), 2000),
            Batch("array", array, 2000),
        ]
