"""One client of test/bench/calls: `calls_client.py SYSTEM first|all` prints its figures as JSON.

It imports as little as it can before its first result, since that is timed.
"""

import os
import sys
import time

SLOTS = 2
WARM_UP_CALLS = 500
CALLS = 5_000
ROUND_TRIPS = 300


def nothing():
    pass


def worker_pid():
    time.sleep(0.05)
    return os.getpid()


class OnExecutor:
    def __init__(self, executor):
        self._executor = executor
        self.close = executor.shutdown

    def submitter(self, function):
        return lambda: self._executor.submit(function)

    def results(self, futures):
        return [future.result() for future in futures]


class OnRay:
    def __init__(self):
        import ray

        ray.init(
            address="local",
            num_cpus=SLOTS,
            num_gpus=0,
            resources={"TPU": 0},  # A stated count skips the probes for TPUs.
            object_store_memory=200_000_000,
            include_dashboard=False,
            log_to_driver=False,
            _node_ip_address="127.0.0.1",
        )
        self._remote = ray.remote(num_cpus=1)
        self.results = ray.get
        self.close = ray.shutdown

    def submitter(self, function):
        return self._remote(function).remote


def start(name):
    if name == "ray":
        return OnRay()
    if name == "rota":
        import rota

        return OnExecutor(rota.Executor(SLOTS))
    from concurrent.futures import ProcessPoolExecutor

    return OnExecutor(ProcessPoolExecutor(SLOTS))


def seconds_for(count, system, submit):
    began = time.monotonic()
    system.results([submit() for _ in range(count)])
    return time.monotonic() - began


def warm_figures(system, submit):
    import statistics

    ask = system.submitter(worker_pid)
    if not any(len(set(system.results([ask() for _ in range(SLOTS)]))) == SLOTS for _ in range(99)):
        sys.exit("a slot never got a worker")
    seconds_for(WARM_UP_CALLS, system, submit)
    return {
        "rate": CALLS / seconds_for(CALLS, system, submit),
        "trip": statistics.median(seconds_for(1, system, submit) for _ in range(ROUND_TRIPS)),
    }


def main(name, extent):
    system = start(name)
    submit = system.submitter(nothing)
    system.results([submit()])
    figures = {"first_at": time.monotonic()}
    if extent == "all":
        figures |= warm_figures(system, submit)
    system.close()

    import json

    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
