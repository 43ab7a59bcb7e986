"""Installs Slurm, Nomad and Ray, and measures Rota beside them and beside xargs. Needs root."""

import argparse
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

from . import chart, machine, table, trial
from .harness import HOME, PeerError
from .peer_rota import REPOSITORY
from .rows import number

# Only what some row needs.
PLAN = {
    "connection": ["rota", "nomad"],
    "process": ["rota", "slurm"],
    "latency": ["rota", "slurm"],
    "churn": ["rota", "ray", "floor", "slurm", "nomad"],
    "backlog": ["rota", "slurm", "nomad"],
    "idle": ["rota", "slurm"],
}
FIRST_ROUND_ONLY = {("backlog", "slurm"), ("backlog", "nomad"), ("churn", "nomad")}


def take_trial(run: dict[str, Any], round_: int, measurement: str, peer: str) -> None:
    label = {"round": round_, "measurement": measurement, "peer": peer}
    began = time.monotonic()
    told = []
    for record in trial.take(peer, measurement, run["shrink"]):
        if "version" in record:
            run["versions"][peer] = record["version"]
        elif "error" in record:
            run["errors"].append(label | record)
            told.append(f"FAILED: {record['error']}")
        else:
            run["figures"].append(label | record)
            told.append(f"{record['metric']} {number(record['value'])}")
    took = time.monotonic() - began
    print(f"{round_} {measurement:<11}{peer:<6}{took:4.0f} s  {'; '.join(told)}", file=sys.stderr)


def measure(trials: list[tuple[str, str]], options: argparse.Namespace) -> dict[str, Any]:
    os.umask(0o022)
    HOME.mkdir(parents=True, exist_ok=True)
    for peer in dict.fromkeys(peer for _, peer in trials):
        trial.PEERS[peer].install()
    began = time.monotonic()
    run = {"rounds": options.rounds, "shrink": options.shrink, "machine": machine.describe(HOME)}
    run |= {"versions": {}, "syncMs": [], "figures": [], "errors": []}
    for round_ in range(1, options.rounds + 1):
        run["syncMs"].append(machine.sync_milliseconds(HOME))
        for each in trials:
            if round_ == 1 or each not in FIRST_ROUND_ONLY:
                take_trial(run, round_, *each)
                # An interrupted run keeps what it has.
                run["seconds"] = round(time.monotonic() - began)
                (options.out / "results.json").write_text(json.dumps(run, indent=1) + "\n")
    return run


def make_parser() -> argparse.ArgumentParser:
    def among(names):
        def parse(text: str) -> list[str]:
            if unknown := [name for name in text.split(",") if name not in names]:
                raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(names)}")
            return text.split(",")

        return {"type": parse, "action": "extend", "metavar": ",".join(names)}

    parser = argparse.ArgumentParser(prog="test/bench/run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--peer", **among(trial.PEERS), help="only these systems")
    add("--only", **among(PLAN), help="only these measurements")
    add("--rounds", type=int, default=3, metavar="N", help="(default: 3)")
    add("--shrink", type=int, default=1, metavar="N", help="divides the sizes, for a quick try")
    add(
        "--out",
        type=Path,
        default=REPOSITORY / "build/bench",
        metavar="DIR",
        help="for table.md, chart.svg and results.json (default: build/bench)",
    )
    add(
        "--from",
        type=Path,
        dest="earlier",
        metavar="FILE",
        help="measure nothing, and write the table and the chart of this results.json",
    )
    return parser


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    trials = [
        (measurement, peer)
        for measurement, peers in PLAN.items()
        for peer in peers
        if measurement in (options.only or PLAN) and peer in (options.peer or peers)
    ]
    if not trials:
        parser.error("none of those peers takes part in those measurements. Leave out --only")
    if options.rounds < 1 or not 1 <= options.shrink <= 1000:
        parser.error("--rounds must be at least 1, and --shrink from 1 to 1000")
    if not options.earlier and os.geteuid() != 0:
        parser.error("it needs root, to install packages and create namespaces")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options.out.mkdir(parents=True, exist_ok=True)
    run = json.loads(options.earlier.read_text()) if options.earlier else measure(trials, options)
    (options.out / "table.md").write_text(table.markdown(run))
    (options.out / "chart.svg").write_text(chart.svg(run))
    print(table.markdown(run))
    print(f"The run took {run['seconds']} s. Its files are in {options.out}.", file=sys.stderr)
    return 1 if run["errors"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (PeerError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
