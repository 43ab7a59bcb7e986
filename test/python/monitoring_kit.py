"""What the tests of metrics and of `rota top` share."""

import os
import shutil
import subprocess
import urllib.request

import pytest
from cluster import REPOSITORY

SPIN = ["sh", "-c", "while :; do :; done"]
SLEEP = ["sleep", "600"]

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with _direct.open(url, timeout=30) as reply:
        return reply.read().decode()


def program(name):
    path = shutil.which(name)
    if path is None and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    assert path, f"{name} is not installed"
    return path


def use_mock_nvml(site):
    """For daemons that start from now on: GPU 0 is 75% busy, 1 is idle, and 2 does not tell."""
    source = REPOSITORY / "test/unit/local/mock_nvml/mock_nvml.cpp"
    library = site.root / "libnvidia-ml.so.1"
    subprocess.run(
        [program("c++"), "-std=c++20", "-shared", "-fPIC", "-o", library, source], check=True
    )
    site.env["LD_LIBRARY_PATH"] = str(site.root)


def submit(site, *flags, command=SLEEP, until=None):
    job = int(site.rota("submit", *flags, "--", *command))
    if until:
        site.rota("wait", job, "--for", until)
    return job


def metrics_text(site):
    return get(f"http://{site.json('status')['http']}/metrics")


def scrape(site):
    lines = [line for line in metrics_text(site).splitlines() if not line.startswith("#")]
    return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines)}
