"""What the figures depend on: the hardware, and the disk's sync."""

import os
import platform
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any


def describe(directory: Path) -> dict[str, Any]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    findmnt = ["findmnt", "--noheadings", "--output", "FSTYPE", "--target", str(directory)]
    return {
        "cores": len(os.sched_getaffinity(0)),
        "processor": models[0] if models else platform.machine(),
        "memoryGiB": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
        "kernel": platform.release().partition("-")[0],
        "fileSystem": subprocess.check_output(findmnt, text=True).split()[-1],
        "loadBefore": round(os.getloadavg()[0], 2),
    }


def sync_milliseconds(directory: Path) -> float:
    """The median of 200 appends of 256 bytes, each with its fdatasync."""
    samples = []
    with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
        for _ in range(200):
            began = time.perf_counter()
            file.write(bytes(256))
            os.fdatasync(file.fileno())
            samples.append((time.perf_counter() - began) * 1000)
    return statistics.median(samples)
