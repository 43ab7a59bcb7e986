"""What the tests of calls share."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from cluster import wait_until


def await_file(path):
    deadline = time.monotonic() + 60
    while not os.path.exists(path):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def note(path, text=""):
    with open(path, "a") as file:
        file.write(f"{text or os.getpid()}\n")


def lines(path):
    return Path(path).read_text().splitlines() if os.path.exists(path) else []


def pools(site):
    return [job["id"] for job in site.json("list") if job["name"] == "workers"]


def workers(site):
    return [pod for pool in pools(site) for pod in site.json("show", pool)["pods"]]


def idle_workers(site):
    return [pod for pod in workers(site) if pod["reason"] == "Idle"]


def event_types(site):
    return [event["type"] for event in site.json("events")]


def worker_pids(site):
    pids = set()
    mark = f"ROTA_WORKER_CONTROLLER={site.home}\0".encode()
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if mark in (folder / "environ").read_bytes():
                pids.add(int(folder.name))
        except OSError:
            continue
    return pids


def client_process(site, script, connection=None):
    """Returns once the script has printed "ready". It ends when its input is closed."""
    program = f"import rota, sys\nexecutor = rota.Executor(**{connection or {}!r})\n"
    program += textwrap.dedent(script) + "\nprint('ready', flush=True)\nsys.stdin.read()\n"
    process = subprocess.Popen(
        [sys.executable, "-c", program],
        env=site.env,
        cwd=site.work,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert process.stdout.readline() == "ready\n"
    return process


def await_nothing_left(site, timeout=30):
    wait_until(lambda: site.json("list") == [], "the end of every job", timeout)
    assert site.json("demand") == []
    assert worker_pids(site) == set()
    assert all(node["free"] == node["capacity"] for node in site.json("nodes"))
