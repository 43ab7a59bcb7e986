"""Calls for many jobs, each of which is accepted or refused alone."""

import operator
from collections.abc import Sequence
from typing import SupportsIndex

from rota import records
from rota.client._link import Link, Resend

MOST_JOBS = 10_000

_REFUSALS_SHOWN = 10


def accepted_ids(results: Sequence[records.JobResult]) -> list[int]:
    """Raises the first refusal, which then has all the results."""
    refusals = [result.refusal for result in results if result.refusal]
    if not refusals:
        return [result.id for result in results]
    first = refusals[0]
    first.results = [result.refusal or result.id for result in results]
    if len(results) > 1:
        first.add_note(f"{len(refusals)} of {len(results)} jobs were refused; see `results`.")
    for other in refusals[1:_REFUSALS_SHOWN]:
        first.add_note(other.message)
    raise first


async def control(
    link: Link, action: str, jobs: Sequence[SupportsIndex], priority: int = 0
) -> None:
    ids = [operator.index(job) for job in jobs]
    results: list[records.JobResult] = []
    for first in range(0, len(ids), MOST_JOBS):
        request = {"action": action, "jobs": ids[first : first + MOST_JOBS], "priority": priority}
        results += (await link.call("control", request, Resend.NEVER)).results
    accepted_ids(results)
