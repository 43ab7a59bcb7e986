"""Reads the log, missing and repeating nothing."""

from collections.abc import AsyncIterator

from rota import records
from rota.client._link import Link, Resend
from rota.errors import EventsPruned


async def read_events(
    link: Link, job: int | None, after: int, follow: bool
) -> AsyncIterator[records.Event]:
    resend = Resend.FOR_EVER if follow else Resend.WITH_PATIENCE
    # The event that would tell may be among those that are skipped or pruned.
    ended = job is not None and (await link.call("show", {"job": job}, resend)).job.ended_at
    wait = False
    must_be_whole = after > 0
    while True:
        request = {"after": after, "job": job or 0, "wait": wait}
        page: records.WatchReply = await link.call("watch", request, resend)
        if must_be_whole and page.start > after:
            raise EventsPruned(
                f"the events after position {after} have been pruned, up to {page.start}",
                f"Go on with after={page.start}.",
            )
        for event in page.events:
            yield event
            if job is not None and isinstance(event, records.JobEnded | records.JobRetried):
                ended = isinstance(event, records.JobEnded)
        if not page.events and (ended or not follow):
            return
        after = max(page.position, page.start)
        wait = follow and not ended
        # Pruning may pass a quiet job's last event without taking any of its own.
        must_be_whole = job is None
