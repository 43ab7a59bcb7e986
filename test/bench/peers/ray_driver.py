"""Runs Ray tasks for peer_ray.py, under Ray's own Python.

Reads one JSON line [argv, count] at a time, runs that many tasks, and prints "done".
Each task spawns argv.
"""

import json
import os
import sys
import time

import ray


@ray.remote(num_cpus=1)
def spawn(argv: list[str]) -> None:
    _, status = os.waitpid(os.posix_spawn(argv[0], argv, {}), 0)
    if status != 0:
        raise RuntimeError(f"{argv} ended with status {status}")


@ray.remote(num_cpus=1)
def worker_pid() -> int:
    time.sleep(0.2)
    return os.getpid()


ray.init(address=sys.argv[1], log_to_driver=False)
slots = int(ray.cluster_resources()["CPU"])
if not any(
    len(set(ray.get([worker_pid.remote() for _ in range(slots)]))) == slots for _ in range(50)
):
    sys.exit("some slot never got a warm worker")
for line in sys.stdin:
    argv, count = json.loads(line)
    ray.get([spawn.remote(argv) for _ in range(count)])
    print("done", flush=True)
