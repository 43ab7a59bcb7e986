"""A run as Markdown."""

from typing import Any

from .harness import CLIENTS, SLOTS
from .rows import SYSTEMS, Spread, measured, number

SLOW_SYNC_MS = 0.5
# The most that one sync can carry: a call of each client, or a job of each slot.
SHARE_A_SYNC = {"kept": CLIENTS, "jobs": SLOTS}


def setting(run: dict[str, Any]) -> list[str]:
    machine = run["machine"]
    lines = [
        f"{machine['cores']} cores of {machine['processor']}, {machine['memoryGiB']} GiB, "
        f"{machine['system']}, Linux {machine['kernel']}.",
        f"One append and sync on its {machine['fileSystem']} takes {Spread.of(run['syncMs'])} ms.",
    ]
    if run["shrink"] > 1:
        lines.append(f"Every size was divided by {run['shrink']}, so these figures prove nothing.")
    return lines


def notes(run: dict[str, Any]) -> list[str]:
    lines = [
        f"Each figure is the median, and in brackets the range. Rounds: {run['rounds']}.",
        "Nomad's array and both peers' backlogs have one round, in which Slurm restarts 3 times.",
        "On kept connections Rota has its C++ client, and Nomad its HTTP API, one call at a time.",
        "A process each is `rota submit` against `sbatch`; a start is `rota run` against `srun`.",
        "Ray's figure is of tasks, which are not durable. `xargs` has no controller at all.",
        "",
        *setting(run),
        f"The load average before the run was {run['machine']['loadBefore']}.",
        f"Versions: {', '.join(run['versions'].values())}.",
    ]
    sync = Spread.of(run["syncMs"]).median
    for row, figures in measured(run):
        if sync >= SLOW_SYNC_MS and row.metric in SHARE_A_SYNC and "rota" in figures:
            most = SHARE_A_SYNC[row.metric] * 1000 / sync
            share = figures["rota"].median / most
            lines += ["", f"{row.title}: these syncs allow {number(most)}; Rota has {share:.0%}."]
    for error in run["errors"]:
        lines += ["", f"Failed: {error['peer']}, {error['measurement']}: {error['error']}"]
    return lines


def markdown(run: dict[str, Any]) -> str:
    head = ["Measure", *SYSTEMS.values(), "Ratio", "Mark", "Result"]
    lines = [f"| {' | '.join(head)} |", "|---" * len(head) + "|"]
    for row, figures in measured(run):
        cells = [row.title, *(str(figures.get(system, "")) for system in SYSTEMS)]
        cells.append(", ".join(filter(None, (mark.ratio(figures) for mark in row.marks))))
        cells += [", ".join(map(str, row.marks)), row.verdict(figures)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", *notes(run), ""])
