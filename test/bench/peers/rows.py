"""Which figures are set side by side, and the marks that Rota's are held to."""

import operator
import statistics
from dataclasses import dataclass
from typing import Any

from .harness import CLIENTS
from .measure import BACKLOG_JOBS, IDLE_SECONDS, IN_FLIGHT

SYSTEMS = {"rota": "Rota", "slurm": "Slurm", "nomad": "Nomad", "ray": "Ray", "floor": "xargs"}
RELATIONS = {"at least": operator.ge, "over": operator.gt, "at most": operator.le}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Spread:
    median: float
    least: float
    most: float
    samples: int

    @staticmethod
    def of(values: list[float]) -> "Spread":
        return Spread(statistics.median(values), min(values), max(values), len(values))

    def __str__(self) -> str:
        if self.samples == 1:
            return number(self.median)
        return f"{number(self.median)} ({number(self.least)}–{number(self.most)})"


@dataclass(frozen=True)
class Mark:
    """Rota's median against `factor` times a peer's, or its highest against `factor` itself."""

    relation: str
    factor: float
    peer: str | None = None

    def bound(self, figures: dict[str, Spread]) -> float | None:
        if self.peer is None:
            return self.factor
        return self.factor * figures[self.peer].median if self.peer in figures else None

    def is_met(self, figures: dict[str, Spread]) -> bool:
        ours = figures["rota"].median if self.peer else figures["rota"].most
        return RELATIONS[self.relation](ours, self.bound(figures))

    def ratio(self, figures: dict[str, Spread]) -> str | None:
        if "rota" not in figures or self.peer not in figures or figures[self.peer].median <= 0:
            return None
        ratio = figures["rota"].median / figures[self.peer].median
        return f"{number(ratio)} × {SYSTEMS[self.peer]}"

    def __str__(self) -> str:
        if self.peer is None:
            return f"{self.relation} {number(self.factor)}"
        return f"{self.relation} {number(self.factor)} × {SYSTEMS[self.peer]}"


@dataclass(frozen=True)
class Row:
    title: str
    metric: str
    marks: list[Mark]
    stand_in: str | None = None  # the metric of the peers that do not have this one

    def figures(self, run: dict[str, Any]) -> dict[str, Spread]:
        """By system, of those that were measured."""

        def values(system: str, metric: str | None) -> list[float]:
            return [
                each["value"]
                for each in run["figures"]
                if (each["peer"], each["metric"]) == (system, metric)
            ]

        found = {system: values(system, self.metric) for system in SYSTEMS}
        for system in SYSTEMS.keys() - {"rota"}:
            found[system] = found[system] or values(system, self.stand_in)
        return {system: Spread.of(found[system]) for system in SYSTEMS if found[system]}

    def verdict(self, figures: dict[str, Spread]) -> str:
        if "rota" not in figures or any(mark.bound(figures) is None for mark in self.marks):
            return "not compared"
        return "met" if all(mark.is_met(figures) for mark in self.marks) else "missed"


CHURN_MARKS = [Mark("over", 1, "ray"), Mark("at least", 0.5, "floor")]
ROWS = [
    Row(
        f"Durable submissions/s, {CLIENTS} clients, one call at a time",
        "kept",
        [Mark("at least", 5, "nomad")],
    ),
    Row(
        f"The same, with up to {IN_FLIGHT} calls in flight for each of Rota's",
        "pipelined",
        [Mark("at least", 20, "nomad")],
        stand_in="kept",
    ),
    Row("Submissions/s, a process each", "process", [Mark("at least", 2, "slurm")]),
    Row("Of those, lost to an immediate kill -9, %", "lost", [Mark("at most", 0)]),
    Row("Submit to process start, ms", "start", [Mark("at most", 1 / 3, "slurm")]),
    Row("/bin/true jobs/s on two slots, as separate jobs", "jobs", CHURN_MARKS),
    Row("The same, as one array", "array", CHURN_MARKS, stand_in="jobs"),
    Row("Memory for each waiting job, KiB", "job_rss", [Mark("at most", 0.25, "slurm")]),
    Row(
        f"kill -9 to serving with {BACKLOG_JOBS:,} waiting, ms",
        "restart",
        [Mark("at most", 2, "slurm")],
    ),
    Row("Idle memory, MiB", "idle_rss", [Mark("at most", 1.5, "slurm")]),
    Row(f"Wake-ups in {IDLE_SECONDS} idle seconds", "wakeups", [Mark("at most", 0)]),
]


def measured(run: dict[str, Any]) -> list[tuple[Row, dict[str, Spread]]]:
    return [(row, figures) for row in ROWS if (figures := row.figures(run))]
