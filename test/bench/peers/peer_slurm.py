"""Slurm, from Debian: munged, slurmctld and slurmd, driven by sbatch and srun."""

import os
import socket
import subprocess
import uuid
from pathlib import Path

from .harness import SLOTS, Batch, Peer, wait_for

PACKAGES = ["slurmctld", "slurmd", "slurm-client", "munge"]
PORT = 6820

CONFIG = """\
ClusterName=peers
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}-{last_port}
SlurmUser=root
AuthInfo=socket={dir}/munge.socket
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/spool
SlurmctldPidFile={dir}/slurmctld.pid
SlurmdPidFile={dir}/slurmd.pid
MailProg=/bin/true

# No cgroups and no CPU binding.
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none

# From the High Throughput Computing Administration Guide.
AccountingStorageType=accounting_storage/none
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/none
PriorityType=priority/basic
SchedulerType=sched/builtin
MaxJobCount=100000
MinJobAge=5
SlurmctldDebug=error
SlurmdDebug=error
# The guide's sample delays suit thousands of slots. With two, they only leave slots idle.
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
# With an epilog a freed slot is refilled at once, rather than on a one-second timer.
Epilog=/bin/true

SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs={slots}
PartitionName=main Nodes=localhost Default=YES State=UP
"""


class Slurm(Peer):
    name = "slurm"
    restarts = (
        3  # its backlog takes too long to be made again, and each restart reads the same file
    )

    @staticmethod
    def install() -> None:
        if (
            all(Path("/usr/sbin", d).exists() for d in ("slurmctld", "slurmd", "munged"))
            and Path("/usr/bin/sbatch").exists()
        ):
            return
        # Debian starts a service on installing it, unless this script forbids that.
        policy = Path("/usr/sbin/policy-rc.d")
        ours = not policy.exists()
        if ours:
            policy.write_text("#!/bin/sh\nexit 101\n")
            policy.chmod(0o755)
        try:
            apt = ["apt-get", "-q", "-o", "DPkg::Lock::Timeout=600"]
            subprocess.run([*apt, "update"], check=True)
            subprocess.run(
                [*apt, "install", "-y", "--no-install-recommends", *PACKAGES],
                env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"},
                check=True,
            )
        finally:
            if ours:
                policy.unlink()

    def version(self) -> str:
        return self.call("sinfo", "--version").strip()

    def start(self) -> None:
        here = self.directory
        self.env["SLURM_CONF"] = str(here / "slurm.conf")
        (here / "slurm.conf").write_text(
            CONFIG.format(dir=here, port=PORT, last_port=PORT + 3, slots=SLOTS)
        )
        # slurmd always loads a cgroup plugin. Left unused, v1 does nothing; v2 calls systemd.
        (here / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n")
        (here / "true.job").write_text("#!/bin/true\n")
        (here / "state").mkdir()
        (here / "spool").mkdir()
        (here / "munge.key").touch(0o600)
        (here / "munge.key").write_bytes(os.urandom(128))
        self.spawn(
            "munged",
            "munged",
            "--foreground",
            "--num-threads=10",
            "--origin=127.0.0.1",
            f"--socket={here}/munge.socket",
            f"--key-file={here}/munge.key",
            f"--pid-file={here}/munge.pid",
            f"--seed-file={here}/munge.seed",
        )
        wait_for("munged", (here / "munge.socket").exists, every=0.005)
        self.start_controller()
        self.spawn("slurmd", "slurmd", "-D", "-N", "localhost")
        wait_for("an idle node", lambda: self.call("sinfo", "-ho", "%t").strip() == "idle")

    def start_controller(self) -> None:
        def listening() -> bool:
            socket.create_connection(("127.0.0.1", PORT)).close()
            return True

        self.controller = self.spawn("slurmctld", "slurmctld", "-D")
        # Slurm's clients sleep between attempts to connect, which would be counted against it.
        wait_for("slurmctld", listening, every=0.005)

    def submit_held(self) -> str:
        name = uuid.uuid4().hex  # not the job id: Slurm reissues the ids of jobs it has lost
        self.call("sbatch", "--hold", "-J", name, "-o", "/dev/null", "true.job")
        return name

    def queued(self) -> set[str]:
        return set(self.call("squeue", "-h", "-t", "PENDING", "-o", "%j").split())

    def run_attached(self, *argv: str) -> None:
        self.call("srun", "-n1", *argv)

    def batches(self) -> list[Batch]:
        def array(jobs: int) -> None:
            self.run_batch(jobs, f"--array=1-{jobs}", "true.job")

        return [Batch("array", array, 150)]

    def run_batch(self, jobs: int, *arguments: str) -> None:
        job = self.call("sbatch", "--parsable", "-o", "/dev/null", *arguments).strip()
        completed: set[str] = set()  # gathered as they appear, since MinJobAge purges them

        def done() -> bool:
            completed.update(
                self.call("squeue", "-hr", "-j", job, "-t", "COMPLETED", "-o", "%i").split()
            )
            return len(completed) == jobs

        wait_for(f"{jobs} jobs to complete", done, every=0.1)
