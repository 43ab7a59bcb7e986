"""The measurements. Each is given a peer that has started, and a number that divides its sizes."""

import os
import random
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .harness import Peer, PeerError, context_switches, memory_kib, wait_for

IN_FLIGHT = 64
WARM_UP_JOBS = 200
SUBMIT_JOBS, SUBMIT_SECONDS = 100_000, 4
BACKLOG_JOBS, BACKLOG_SECONDS = 10_000, 180
LATENCY_SAMPLES = 30
SETTLE_SECONDS = 3
IDLE_SECONDS = 10


@dataclass(frozen=True)
class Figure:
    metric: str
    value: float
    count: int = 0  # of the jobs or samples behind it
    load: float = field(default_factory=lambda: round(os.getloadavg()[0], 2))


def timed(action: Callable[..., object], *arguments: object) -> float:
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began


def begin_holding(peer: Peer) -> None:
    peer.prepare_hold()
    wait_for("the first submission", peer.submit_held)


def crash_and_restart(peer: Peer) -> None:
    """Kills the controller, restarts it, and returns once it acknowledges a new job."""
    peer.kill_controller()
    peer.start_controller()
    wait_for("a submission after the restart", peer.submit_held)


def connection(peer: Peer, shrink: int) -> Iterator[Figure]:
    begin_holding(peer)
    peer.fill(WARM_UP_JOBS, SUBMIT_SECONDS)
    names, rate = peer.fill(SUBMIT_JOBS // shrink, SUBMIT_SECONDS)
    yield Figure("kept", rate, len(names))
    if peer.pipelines:
        names, rate = peer.fill(SUBMIT_JOBS // shrink, SUBMIT_SECONDS, IN_FLIGHT)
        yield Figure("pipelined", rate, len(names))


def process(peer: Peer, shrink: int) -> Iterator[Figure]:
    begin_holding(peer)
    names, rate = peer.fill_singly(SUBMIT_JOBS // shrink, max(1, SUBMIT_SECONDS // shrink))
    crash_and_restart(peer)  # before reporting, so nothing comes between the ack and the kill
    yield Figure("process", rate, len(names))
    yield Figure("lost", 100 * len(set(names) - peer.queued()) / len(names), len(names))


def latency(peer: Peer, shrink: int) -> Iterator[Figure]:
    stamp = peer.directory / "stamp"
    count = max(3, LATENCY_SAMPLES // shrink)
    # Uneven, so that the samples don't lock to a scheduler's timer.
    pauses = [0.05 + 0.2 * i / count for i in range(count)]
    random.Random(0).shuffle(pauses)
    peer.run_attached("/bin/true")  # warm-up
    samples = []
    for pause in pauses:
        stamp.unlink(missing_ok=True)
        time.sleep(pause)
        submitted = time.time_ns()
        peer.run_attached("/bin/sh", "-c", 'date +%s%N > "$0"', str(stamp))
        samples.append((int(stamp.read_text()) - submitted) / 1e6)
    yield Figure("start", statistics.median(samples), count)


def churn(peer: Peer, shrink: int) -> Iterator[Figure]:
    for batch in peer.batches():
        jobs = max(2, batch.jobs // shrink)
        batch.run(max(2, jobs // 20))  # warm-up
        yield Figure(batch.metric, jobs / timed(batch.run, jobs), jobs)


def backlog(peer: Peer, shrink: int) -> Iterator[Figure]:
    jobs = BACKLOG_JOBS // shrink
    begin_holding(peer)
    time.sleep(SETTLE_SECONDS)
    kinds = {"Rss": "job_rss", "Anonymous": "job_anonymous"}
    empty = {kind: memory_kib([peer.controller], kind) for kind in kinds}
    names, _ = peer.fill(jobs, BACKLOG_SECONDS)
    if len(names) < jobs:
        raise PeerError(f"only {len(names)} of {jobs} jobs were queued in {BACKLOG_SECONDS} s")
    time.sleep(2 * SETTLE_SECONDS)  # long enough for Slurm's deferred state save
    for kind, metric in kinds.items():
        yield Figure(metric, (memory_kib([peer.controller], kind) - empty[kind]) / jobs, jobs)
    restarts = [timed(crash_and_restart, peer) for _ in range(peer.restarts)]
    if missing := set(names) - peer.queued():
        raise PeerError(f"it restarted without {len(missing)} of {jobs} jobs")
    for seconds in restarts:
        yield Figure("restart", seconds * 1000, jobs)


def idle(peer: Peer, shrink: int) -> Iterator[Figure]:
    time.sleep(SETTLE_SECONDS)
    yield Figure("idle_rss", memory_kib(peer.processes, "Rss") / 1024)
    yield Figure("idle_pss", memory_kib(peer.processes, "Pss") / 1024)
    before = context_switches(peer.processes)
    time.sleep(IDLE_SECONDS / shrink)
    after = context_switches(peer.processes)
    yield Figure("wakeups", sum(count - before.get(thread, 0) for thread, count in after.items()))


MEASUREMENTS: dict[str, Callable[[Peer, int], Iterator[Figure]]] = {
    each.__name__: each for each in (connection, process, latency, churn, backlog, idle)
}
