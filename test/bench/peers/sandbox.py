"""Namespaces in which a measurement has only loopback, and leaves no process behind."""

import os
import socket
import subprocess
import sys
from pathlib import Path

# When unshare ends, the kernel ends everything inside. The shell is init, and reaps orphans.
COMMAND = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
COMMAND += ["sh", "-c", '"$@"; exit $?', "init"]


def prepare(directory: Path) -> None:
    """The first thing for the program that COMMAND runs to do."""
    if os.getppid() != 1 or [link for _, link in socket.if_nameindex()] != ["lo"]:
        sys.exit("error: this is not a fresh sandbox. Use test/bench/run")
    os.umask(0o022)
    socket.sethostname("localhost")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Slurm resolves with AI_ADDRCONFIG, which fails if 127.0.0.1 is the only address.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    # This mount is private to the sandbox: name lookups stay on its loopback too.
    (directory / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    subprocess.run(["mount", "--bind", directory / "resolv.conf", "/etc/resolv.conf"], check=True)


def outward_attempts() -> int:
    """Counts this namespace's unroutable IPv4 destinations and unanswered name lookups."""
    lines = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counters = {
        keys[0] + key: value
        for keys, values in zip(lines[::2], lines[1::2], strict=True)
        for key, value in zip(keys, values, strict=True)
    }
    return int(counters["Ip:OutNoRoutes"]) + int(counters["Udp:NoPorts"])
