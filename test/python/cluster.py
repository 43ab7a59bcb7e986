"""Real daemons for tests, on loopback, in a folder of their own."""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

REPOSITORY = Path(__file__).resolve().parents[2]
PACKAGE = REPOSITORY / "rpc/python"
PROGRAMS = Path(os.environ.get("ROTA_BIN", REPOSITORY / "build/release/bin")).resolve()

T = TypeVar("T")


def wait_until(predicate: Callable[[], T], what: str, timeout: float = 30) -> T:
    """Returns the predicate's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


class Daemon:
    """Starts a program, and returns once its messages have `ready` in them."""

    def __init__(self, site: "Site", words: Sequence[object], log: Path, ready: str) -> None:
        self.log = log
        with log.open("wb") as messages:
            self.process = subprocess.Popen(
                [PROGRAMS / str(words[0]), *map(str, words[1:])],
                env=site.env,
                cwd=site.root,
                stdin=subprocess.DEVNULL,
                stdout=messages,
                stderr=messages,
                start_new_session=True,
            )
        self.pid = self.process.pid
        wait_until(lambda: ready in self.messages() or self.process.poll() is not None, log.name)
        assert self.process.poll() is None, self.messages()

    def messages(self) -> str:
        return self.log.read_text(errors="replace")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Site:
    """A controller and its agents. `work` is a folder for the test's own files."""

    def __init__(self, root: Path, flags: Sequence[object], config: str | None) -> None:
        self.root = root
        self.home = root / "home"
        self.work = root / "work"
        self.work.mkdir()
        self.env = {
            "PATH": f"{PROGRAMS}:/usr/bin:/bin",
            "HOME": str(self.work),
            "ROTA_HOME": str(self.home),
            "PYTHONPATH": str(PACKAGE),
        }
        self.daemons: list[Daemon] = []
        self._flags = ["--home", self.home, *flags]
        if config is not None:
            (root / "config.yaml").write_text(config)
            self._flags += ["--config", root / "config.yaml"]

    def rota(self, *args: object) -> str:
        done = subprocess.run(
            [PROGRAMS / "rota", *map(str, args)],
            env=self.env,
            cwd=self.work,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=120,
        )
        assert done.returncode == 0, f"rota {args} exited with {done.returncode}: {done.stderr}"
        return done.stdout

    def json(self, *args: object) -> Any:
        """What the command prints with --json. For one that prints a record a line, a list."""
        text = self.rota(*args, "--json")
        if args[0] in ("events", "logs", "wait"):
            return [json.loads(line) for line in text.splitlines()]
        return json.loads(text)

    def start_controller(self) -> None:
        self.controller = self._start("rotad", ["rotad", *self._flags], " serves ")

    def kill_controller(self) -> None:
        self.controller.kill()

    def restart_controller(self) -> None:
        self.kill_controller()
        self.start_controller()

    @property
    def controller_pid(self) -> int:
        return self.controller.pid

    @property
    def address(self) -> str:
        return str(self.json("status")["listen"])

    def add_agent(self, name: str, cpus: int, gpus: int = 0, args: Sequence[object] = ()) -> Daemon:
        """Returns once it has joined. The same name again is a restart of that agent."""
        words = ["rota-agent", "--home", self.root / f"agent-{name}", "--address", "127.0.0.1"]
        words += ["--join", self.address, "--credential", self.credential("--node", name)]
        return self._start(name, [*words, "--cpus", cpus, "--gpus", gpus, *args], " has joined ")

    def tls(self, user: str | None = None, admin: bool = False) -> dict[str, str]:
        """Keywords that connect over TLS, by default as this account."""
        flags = ["--user", user or self.json("status")["user"]] + ["--admin"] * admin
        return {"address": self.address, "credential": str(self.credential(*flags))}

    def credential(self, *flags: str) -> Path:
        path = self.root / f"{len(list(self.root.glob('*.pem')))}.pem"
        path.write_text(self.rota("credential", "create", *flags))
        path.chmod(0o600)
        return path

    def _start(self, name: str, words: Sequence[object], ready: str) -> Daemon:
        daemon = Daemon(self, words, self.root / f"{name}-{len(self.daemons)}.log", ready)
        self.daemons.append(daemon)
        return daemon


def adopt_orphans() -> None:
    """Pods outlive their daemons, and must stay this process's descendants."""
    pr_set_child_subreaper = 36
    assert ctypes.CDLL(None).prctl(pr_set_child_subreaper, 1, 0, 0, 0) == 0


def descendants() -> dict[int, str]:
    """This process's, by pid, with their names."""
    children: dict[int, list[tuple[int, str]]] = {}
    for stat in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            head, _, tail = (stat / "stat").read_text(errors="replace").rpartition(") ")
            process = int(stat.name), head.partition("(")[2]
            children.setdefault(int(tail.split()[1]), []).append(process)
    found = children.get(os.getpid(), [])
    for pid, _ in found:
        found += children.get(pid, [])
    return dict(found)


def end_descendants(spared: set[int]) -> None:
    # A shim removes its cgroups if it is left to see its pod die.
    shims_until = time.monotonic() + 5

    def none_is_left() -> bool:
        left = {pid: name for pid, name in descendants().items() if pid not in spared}
        for pid, name in left.items():
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                if name != "rota-shim" or time.monotonic() > shims_until:
                    os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, os.WNOHANG)
        return not left

    wait_until(none_is_left, "the end of every process")
