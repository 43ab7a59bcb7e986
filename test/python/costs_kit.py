"""How test_costs.py counts."""

import contextlib
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import PROGRAMS
from monitoring_kit import program, scrape

COSTS = PROGRAMS.parent / "test/bin/rota-costs"
NOT_A_RELEASE_BUILD = 77


@contextlib.contextmanager
def growth_of(site):
    """Once the block has ended, what it yields has the growth of each metric."""
    grown = {}
    before = scrape(site)
    yield grown
    grown.update({name: value - before.get(name, 0) for name, value in scrape(site).items()})


def commands_of(site):
    """The log's events, in a list for each command."""
    commands = [[]]
    for event in site.json("events"):
        commands[-1].append(event)
        if not event["continued"]:
            commands.append([])
    return commands[:-1]


def instructions(*runs):
    """Of rota-costs, for each tuple of arguments."""
    costs = program(str(COSTS))
    trial = subprocess.run([costs, "1", "1", "1", "1"], capture_output=True, text=True)
    if trial.returncode == NOT_A_RELEASE_BUILD:
        pytest.skip(trial.stderr.strip())
    valgrind = [program("valgrind"), "--tool=cachegrind", "--cache-sim=no"]
    valgrind += ["--cachegrind-out-file=/dev/null"]

    def count(arguments):
        words = [*valgrind, costs, *map(str, arguments)]
        done = subprocess.run(words, env={}, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stderr
        return int(re.search(r"I\s+refs:\s+([\d,]+)", done.stderr)[1].replace(",", ""))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(count, runs))
