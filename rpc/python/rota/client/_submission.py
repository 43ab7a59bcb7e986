"""From Python's values to jobs on the controller's disk. The controller reads the job files."""

import asyncio
import json
import os
import re
import secrets
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias

from rota import records
from rota.client._batches import MOST_JOBS, accepted_ids
from rota.client._link import LARGEST_REQUEST, Link, Request
from rota.errors import Invalid, raise_refusal, text_of

#: A job file's or a manifest's path, or its content.
JobSource: TypeAlias = str | os.PathLike[str] | Mapping[str, object]

_READS_IN_FLIGHT = 64
# The keys inside these are the user's own names, and keep their spelling.
_VERBATIM = {"env", "nodeSelector", "podTemplate", "secrets", "minResources"}


def as_list(jobs: Iterable[JobSource]) -> list[JobSource]:
    if isinstance(jobs, str | Mapping):
        raise Invalid("`submit_many` takes a list of jobs", "For one job, call `submit`.")
    return list(jobs)


async def read_job(
    link: Link, job: JobSource | None, fields: Mapping[str, object], on_host: bool
) -> Any:
    """Returns a reader of the JobSpec."""
    request: Request = {"onHost": on_host}
    if fields:
        request["fields"] = _json(_respelled(fields))
    if isinstance(job, Mapping):
        request |= {
            "name": "job",
            "content": _json(job if "apiVersion" in job else _respelled(job)),
        }
    elif job is not None:
        request |= {"name": os.fsencode(job), "content": _read_file(job)}
    reply = await link.call_raw("readJob", request)
    if reply._has("refusal"):
        raise_refusal(reply.refusal)
    for index in range(len(reply.warnings)):
        warnings.warn(text_of(reply.warnings, index), stacklevel=1)
    return reply.spec


async def read_jobs(link: Link, jobs: Sequence[JobSource], on_host: bool) -> list[Any]:
    specs: list[Any] = []
    for first in range(0, len(jobs), _READS_IN_FLIGHT):
        reads = (read_job(link, job, {}, on_host) for job in jobs[first : first + _READS_IN_FLIGHT])
        for spec in await asyncio.gather(*reads, return_exceptions=True):
            if isinstance(spec, BaseException):
                spec.add_note(f"This is the job at index {len(specs)}. None was submitted.")
                raise spec
            specs.append(spec)
    return specs


async def submit_specs(
    link: Link, specs: Sequence[Any], keys: Sequence[str | None], attached: bool
) -> list[int]:
    common = {"directory": os.getcwdb(), "inherited": _inherited(), "attached": attached}
    # With a key, a resend is the same submission.
    jobs = [
        {"spec": spec, "requestKey": key or secrets.token_hex(16)}
        for spec, key in zip(specs, keys, strict=True)
    ]
    if attached:
        await link.attach()
    results: list[records.JobResult] = []
    for batch in _batches(jobs):
        results += (await link.call("submit", {**common, "jobs": batch})).results
    return accepted_ids(results)


def _batches(jobs: Sequence[Request]) -> Iterator[list[Request]]:
    batch: list[Request] = []
    size = 0
    for job in jobs:
        batch.append(job)
        size += job["spec"].total_size.word_count * 8
        if len(batch) == MOST_JOBS or size > LARGEST_REQUEST // 4:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _inherited() -> Request:
    # os.umask can only read it by changing it, under the feet of other threads.
    status = Path("/proc/self/status").read_bytes()
    return {
        "env": [
            {"name": name, "value": value} for name, value in os.environb.copy().items() if name
        ],
        "umask": int(status.partition(b"\nUmask:")[2].split()[0], 8),
    }


def _read_file(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(LARGEST_REQUEST // 2)  # Enough for the controller to refuse it.
    except OSError as error:
        raise Invalid(
            f"cannot read the job file {os.fspath(path)!r}: {error.strerror}",
            "To run a command, pass it as `command=`.",
        ) from None


def _respelled(value: object, parent: str = "") -> object:
    """Field names in snake_case become the job file's."""
    if parent in _VERBATIM:
        return value
    if isinstance(value, list | tuple):
        return [_respelled(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    if parent == "roles":
        return {role: _respelled(fields) for role, fields in value.items()}
    if parent == "resources":
        return {"gpuType" if name == "gpu_type" else name: count for name, count in value.items()}
    names = [_camel_case(str(name)) for name in value]
    if twice := {name for name in names if names.count(name) > 1}:
        raise Invalid(f"{twice.pop()} is given twice")
    return {name: _respelled(item, name) for name, item in zip(names, value.values(), strict=True)}


def _camel_case(name: str) -> str:
    return re.sub("_([a-z]|$)", lambda match: match[1].upper(), name)


def _json(document: object) -> bytes:
    try:
        text = json.dumps(document, default=_plain, ensure_ascii=False, allow_nan=False)
        return text.encode(errors="surrogateescape")
    except (TypeError, ValueError) as error:
        raise Invalid(f"a job's field has a value that a job file cannot hold: {error}") from None


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return f"{round(value.total_seconds() * 1000)}ms"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, range):
        if value and value.step == 1:
            return f"{value[0]}-{value[-1]}"
        return ",".join(map(str, value))
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, SupportsIndex):  # A job's handle, or one of NumPy's integers.
        return value.__index__()
    raise TypeError(f"its type is {type(value).__name__}")
