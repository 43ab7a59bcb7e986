"""Ray, from conda-forge: one head node, with its state in memory, and a driver of tasks."""

import json
import socket
import subprocess
from functools import cached_property
from pathlib import Path

from .harness import HOME, SLOTS, Api, Batch, Peer, PeerError, conda_install, wait_for

PREFIX = HOME / "opt" / "ray"
ADDRESS = "127.0.0.1:6379"

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # With usage stats off, Ray still reports that they are off. This is no URL, so it cannot.
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",
    # Single-node mode. Otherwise Ray swaps 127.0.0.1 for the address of a route to the internet.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_memory_monitor_refresh_ms": "0",  # no killing of workers when the machine is short
    "RAY_worker_niceness": "0",  # the same priority as the other peers' jobs
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_timeline": "0",
}


def prepare_home(home: Path) -> dict[str, str]:
    """Returns the environment for a Ray whose HOME is `home`."""
    # Without this file Ray queries cloud metadata services, even with usage stats off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return ENVIRONMENT | {"RAY_TMPDIR": str(home)}


class Ray(Peer):
    name = "ray"
    api = Api(8265)

    @staticmethod
    def install() -> None:
        conda_install(PREFIX, "ray-default=2.54")

    def version(self) -> str:
        return f"Ray {self.api('/api/version')['ray_version']}"

    def start(self) -> None:
        self.env |= prepare_home(self.directory) | {"PATH": f"{PREFIX}/bin:{self.env['PATH']}"}
        self.start_controller()

    def start_controller(self) -> None:
        self.controller = self.spawn(
            "head",
            PREFIX / "bin/ray",
            "start",
            "--head",
            "--block",
            "--disable-usage-stats",
            "--node-ip-address=127.0.0.1",
            "--dashboard-host=127.0.0.1",
            f"--num-cpus={SLOTS}",
            "--num-gpus=0",
            '--resources={"TPU": 0}',  # a stated count skips the TPU probes
            "--object-store-memory=200000000",
            "--no-monitor",
            "--include-log-monitor=false",
        )
        wait_for("the Jobs API", lambda: self.api("/api/version"), every=0.05)
        wait_for(
            "the node's job service",
            every=0.05,
            check=lambda: socket.create_connection(("127.0.0.1", 52365)),
        ).close()

    def batches(self) -> list[Batch]:
        return [Batch("jobs", lambda count: self.run_tasks(["/bin/true"], count), 2000)]

    @cached_property
    def driver(self) -> subprocess.Popen[bytes]:
        script = Path(__file__).with_name("ray_driver.py")
        return self.spawn(
            "driver",
            PREFIX / "bin/python",
            script,
            ADDRESS,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def run_tasks(self, argv: list[str], count: int) -> None:
        assert self.driver.stdin and self.driver.stdout
        self.driver.stdin.write(json.dumps([argv, count]).encode() + b"\n")
        if b"done\n" not in iter(self.driver.stdout.readline, b""):
            raise PeerError("the task driver failed: see driver.log")
