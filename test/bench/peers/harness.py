"""What a peer must provide, and the tools for driving its processes."""

import contextlib
import http.client
import itertools
import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SLOTS = 2
CLIENTS = 8
HOME = Path(os.environ.get("PEERS_HOME", "/tmp/peers")).resolve()
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class PeerError(Exception):
    """A peer refused a request, failed a job or took too long."""


@dataclass(frozen=True)
class Batch:
    """One way to run many jobs. `run(n)` returns once all n have succeeded."""

    metric: str
    run: Callable[[int], object]
    jobs: int


class Peer:
    """A one-node cluster with SLOTS slots, keeping its state under `directory`."""

    name: str
    controller: subprocess.Popen[bytes]
    pipelines = False  # whether `fill` can keep several calls of a client in flight
    restarts = 1  # timed with one backlog

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.processes: list[subprocess.Popen[bytes]] = []
        # Nothing is inherited: no proxy, and no address of a real cluster.
        self.env = {
            "PATH": PATH,
            "LANG": "C.UTF-8",
            "HOME": str(directory),
            "TMPDIR": str(directory),
        }

    @staticmethod
    def install() -> None:
        """Installs the peer without starting it."""

    def version(self) -> str:
        raise NotImplementedError

    def start(self) -> None:
        """Starts every daemon, and returns once the slots are on offer."""
        raise NotImplementedError

    def start_controller(self) -> None:
        """Starts the controller on whatever state it has, and returns once it listens."""
        raise NotImplementedError

    def prepare_hold(self) -> None:
        """Does whatever `submit_held` needs done once beforehand."""

    def submit_held(self) -> str:
        """Submits a job that stays queued, and returns its unique name. Thread-safe."""
        raise NotImplementedError

    def queued(self) -> set[str]:
        """The names of the jobs that are waiting."""
        raise NotImplementedError

    def fill(self, jobs: int, seconds: int, in_flight: int = 1) -> tuple[list[str], float]:
        """As `fill_singly`, through the peer's quickest client."""
        assert in_flight == 1
        return self.fill_singly(jobs, seconds)

    def fill_singly(self, jobs: int, seconds: int) -> tuple[list[str], float]:
        """CLIENTS threads call `submit_held`, up to either bound. Returns names and the rate."""
        names: list[str] = []
        tickets = itertools.count()
        began = time.monotonic()

        def client() -> None:
            while next(tickets) < jobs and time.monotonic() - began < seconds:
                names.append(self.submit_held())

        with ThreadPoolExecutor(CLIENTS) as pool:
            for future in [pool.submit(client) for _ in range(CLIENTS)]:
                future.result()
        return names, len(names) / (time.monotonic() - began)

    def run_attached(self, *argv: str) -> None:
        """Runs a command as a job, and returns once it has ended."""
        raise NotImplementedError

    def batches(self) -> list[Batch]:
        raise NotImplementedError

    def spawn(self, log: str, *argv: str | Path, **options: Any) -> subprocess.Popen[bytes]:
        """Starts a daemon, and records it for `stop`."""
        with (self.directory / f"{log}.log").open("ab") as out:
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out, **options}
            process = subprocess.Popen(argv, env=self.env, cwd=self.directory, **options)
        self.processes.append(process)
        return process

    def call(self, *argv: str | Path, stdin: str = "") -> str:
        """Runs a client command, and returns what it printed."""
        done = subprocess.run(
            argv, input=stdin, env=self.env, cwd=self.directory, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise PeerError(f"{argv[0]} exited {done.returncode}: {done.stderr.strip()[-300:]}")
        return done.stdout

    def kill_controller(self) -> None:
        kill_tree(self.controller)

    def stop(self) -> None:
        for process in reversed(self.processes):
            if process.poll() is None:
                kill_tree(process)


class Api:
    """JSON over HTTP on loopback, with one kept-alive connection per thread."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.local = threading.local()

    def __call__(self, path: str, body: object = None) -> Any:
        """GETs `path`, or POSTs `body` to it."""
        if not hasattr(self.local, "link"):
            self.local.link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        link = self.local.link
        try:
            if body is None:
                link.request("GET", path)
            else:
                link.request(
                    "POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"}
                )
            reply = link.getresponse()
            data = reply.read()
        except (OSError, http.client.HTTPException) as error:
            link.close()
            raise PeerError(f"{path}: {error!r}") from error
        if reply.status != 200:
            raise PeerError(f"{path}: HTTP {reply.status}: {data[-300:]!r}")
        return json.loads(data)


def wait_for(what: str, check: Callable[[], Any], every: float = 0.02, limit: float = 60) -> Any:
    """Polls until `check` returns something true. A refusal counts as "not yet"."""
    deadline = time.monotonic() + limit
    refusal = ""
    while time.monotonic() < deadline:
        try:
            if result := check():
                return result
        except (PeerError, OSError) as error:
            refusal = f" (last refusal: {error})"
        time.sleep(every)
    raise PeerError(f"waited {limit:g} s for {what}{refusal}")


def proc_fields(pid: int, file: str) -> dict[str, str]:
    """The first word of each "key: value" line of /proc/PID/FILE; empty if PID is gone."""
    try:
        lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    except OSError:
        return {}
    return {words[0].rstrip(":"): words[1] for words in map(str.split, lines) if len(words) > 1}


def tree(root: int) -> list[int]:
    """`root` and its descendants, parents first."""
    children: dict[int, list[int]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        children.setdefault(int(proc_fields(pid, "status").get("PPid", 0)), []).append(pid)
    pids = [root]
    for pid in pids:
        pids.extend(children.get(pid, []))
    return pids


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    """Sends SIGKILL to a recorded process and its descendants, and waits until they are gone."""
    pids = tree(process.pid)
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()
    wait_for(
        "killed processes to end",
        every=0.002,
        check=lambda: not any(Path(f"/proc/{pid}").exists() for pid in pids),
    )


def memory_kib(processes: Iterable[subprocess.Popen[bytes]], field: str) -> int:
    """Sums a field of smaps_rollup (Rss, Pss, Anonymous) over whole process trees."""
    return sum(
        int(proc_fields(pid, "smaps_rollup").get(field, 0))
        for process in processes
        for pid in tree(process.pid)
    )


def context_switches(processes: Iterable[subprocess.Popen[bytes]]) -> dict[str, int]:
    """For each thread of whole process trees, how often it has given up a core."""
    counts = {}
    for pid in (pid for process in processes for pid in tree(process.pid)):
        for thread in Path(f"/proc/{pid}/task").glob("*"):
            if status := proc_fields(pid, f"task/{thread.name}/status"):
                kinds = ("voluntary", "nonvoluntary")
                counts[thread.name] = sum(int(status[f"{kind}_ctxt_switches"]) for kind in kinds)
    return counts


def conda_install(prefix: Path, package: str) -> None:
    if list(prefix.glob(f"conda-meta/{package.replace('=', '-')}*.json")):
        return
    if not shutil.which("micromamba"):
        raise PeerError(f"{package} needs micromamba on PATH. Install it, or choose with --peer")
    subprocess.run(
        ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", package], check=True
    )
