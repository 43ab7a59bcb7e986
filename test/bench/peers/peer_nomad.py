"""Nomad, from conda-forge: one server and one client, driven over the HTTP API."""

import json
import os
import pwd
import subprocess
import uuid
from typing import Any

from .harness import HOME, SLOTS, Api, Batch, Peer, conda_install, wait_for

PREFIX = HOME / "opt" / "nomad"
SLOT_MHZ = 1000

COMMON = {
    "bind_addr": "127.0.0.1",
    "advertise": {"http": "127.0.0.1", "rpc": "127.0.0.1", "serf": "127.0.0.1"},
    "log_level": "WARN",
    "disable_update_check": True,
    "disable_anonymous_signature": True,
    "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
    "telemetry": {"disable_dispatched_job_summary_metrics": True},
}
SERVER = {
    "server": {
        "enabled": True,
        "bootstrap_expect": 1,
        "enable_event_broker": False,
        "raft_boltdb": {"no_freelist_sync": True},
    },
}
CLIENT = {
    "ports": {"http": 5646},
    "plugin": {"raw_exec": {"config": {"enabled": True}}},
    "client": {
        "enabled": True,
        "servers": ["127.0.0.1:4647"],
        "network_interface": "lo",
        "cpu_total_compute": SLOTS * SLOT_MHZ,
        "cpu_disable_dmidecode": True,
        "gc_max_allocs": 1000,
        "gc_disk_usage_threshold": 99,
        "options": {
            # Allow-lists, so that env_aws, env_gce, env_azure, env_digitalocean, Consul, Vault,
            # the Docker driver and whatever a later release adds are never probed.
            "fingerprint.allowlist": "arch,cpu,host,memory,network,nomad,signal,storage",
            "driver.allowlist": "raw_exec",
        },
    },
}


def job(name: str, argv: list[str], count: int = 1) -> dict[str, Any]:
    task = {
        "Name": "task",
        "Driver": "raw_exec",
        "Config": {"command": argv[0], "args": argv[1:]},
        "Resources": {"CPU": SLOT_MHZ, "MemoryMB": 32},
        "LogConfig": {"Disabled": True, "MaxFiles": 1, "MaxFileSizeMB": 1},
    }
    group = {
        "Name": "group",
        "Count": count,
        "Tasks": [task],
        "EphemeralDisk": {"SizeMB": 10},
        "RestartPolicy": {"Attempts": 0, "Mode": "fail"},
        "ReschedulePolicy": {"Attempts": 0, "Unlimited": False},
    }
    return {"ID": name, "Type": "batch", "TaskGroups": [group]}


class Nomad(Peer):
    name = "nomad"
    api = Api(4646)

    @staticmethod
    def install() -> None:
        conda_install(PREFIX, "nomad=1.11")

    def version(self) -> str:
        return self.call(PREFIX / "bin/nomad", "version").splitlines()[0]

    def daemon(self, role: str, config: dict[str, Any]) -> subprocess.Popen[bytes]:
        # Nomad has no switch for cgroups, but leaves them alone when it is not root.
        nobody = pwd.getpwnam("nobody")
        os.chown(self.directory, nobody.pw_uid, nobody.pw_gid)
        path = self.directory / f"{role}.json"
        path.write_text(json.dumps({**COMMON, **config, "data_dir": str(self.directory / role)}))
        return self.spawn(
            role,
            PREFIX / "bin/nomad",
            "agent",
            f"-config={path}",
            user=nobody.pw_uid,
            group=nobody.pw_gid,
            extra_groups=[],
        )

    def start(self) -> None:
        self.start_controller()
        # A client that arrives before the server has a signing key backs off for 15 to 30 s.
        wait_for("a signing key", lambda: self.api("/.well-known/jwks.json")["keys"])
        self.daemon("client", CLIENT)
        wait_for(
            "a ready node",
            lambda: any(
                node["Status"] == "ready" and node["Drivers"]["raw_exec"]["Healthy"]
                for node in self.api("/v1/nodes")
            ),
        )

    def start_controller(self) -> None:
        self.controller = self.daemon("server", SERVER)
        wait_for("a leader", lambda: self.api("/v1/status/leader?stale"))

    def prepare_hold(self) -> None:
        # Nomad cannot hold one job. Pausing the scheduler holds them all, and costs it least.
        self.api("/v1/operator/scheduler/configuration", {"PauseEvalBroker": True})
        template = {**job("held", ["/bin/true"]), "ParameterizedJob": {"Payload": "optional"}}
        self.api("/v1/jobs", {"Job": template})

    def submit_held(self) -> str:
        return str(self.api("/v1/job/held/dispatch", {})["DispatchedJobID"])

    def queued(self) -> set[str]:
        return {entry["ID"] for entry in self.api("/v1/jobs") if entry["Status"] == "pending"}

    def batches(self) -> list[Batch]:
        return [Batch("array", lambda jobs: self.run(["/bin/true"], jobs), 40)]

    def run(self, argv: list[str], count: int) -> None:
        name = uuid.uuid4().hex
        self.api("/v1/jobs", {"Job": job(name, argv, count)})
        wait_for(
            f"{count} allocations to complete",
            every=0.05,
            check=lambda: (
                self.api(f"/v1/job/{name}/summary")["Summary"]["group"]["Complete"] == count
            ),
        )
