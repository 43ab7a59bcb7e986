"""Output, events and records."""

import dataclasses
import pickle
import random
import secrets
import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import pytest
from client_kit import until_exists
from cluster import PACKAGE, wait_until

import rota
from rota import records
from rota._schemas import load
from rota._shapes import SHAPES


def test_output_is_byte_for_byte(client, site):
    data = random.Random(1).randbytes(5 << 20)
    (site.work / "data").write_bytes(data)
    job = client.submit(command="cat data; cat data >&2", directory=site.work)
    for follow in (True, False):
        pieces = list(job.output(follow=follow))
        for stream in ("stdout", "stderr"):
            assert b"".join(piece.data for piece in pieces if piece.stream == stream) == data


def test_a_line_is_whole_though_a_piece_ends_inside_a_character(client, site):
    gate = site.work / "gate"
    job = client.submit(command=rf"printf 'one\ncaf\303'; {until_exists(gate)}; printf '\251\nend'")
    lines = job.logs(follow=True)
    assert next(lines) == "one\n"
    assert list(job.logs()) == ["one\n", "caf\ufffd"]
    gate.touch()
    assert list(lines) == ["café\n", "end"]


def test_logs_are_chosen_by_pod_task_and_attempt(client):
    script = "echo $ROTA_TASK $ROTA_INDEX $ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 2 ]"
    retried = client.submit(command=script, retries=1, backoff="1ms")
    assert [(line.attempt, line) for line in retried.logs(follow=True)] == [
        (1, "0 1\n"),
        (2, "0 2\n"),
    ]
    assert list(retried.logs(attempt=1)) == ["0 1\n"]
    array = client.submit(command="echo $ROTA_TASK $ROTA_INDEX", array="3-4", replicas=2)
    assert list(array.logs(follow=True, task=4, pod="worker-1")) == ["4 1\n"]
    assert len(list(array.logs(follow=True, pod="worker"))) == 4
    for wrong in ({"pod": "worker-2"}, {"attempt": 3}):
        with pytest.raises(rota.NotFound):
            list(array.logs(**wrong))


def test_more_attempts_than_one_call_takes(client):
    job = client.submit(command="echo $ROTA_TASK", array=range(300), resources={"cpu": 0.1})
    job.wait()
    for follow in (True, False):
        assert sorted(map(int, job.logs(follow=follow))) == list(range(300))


def test_output_that_is_gone_is_an_error(client, site):
    agent = site.add_agent("far", cpus=1)
    job = client.submit(command="echo hi", node_selector={"node": "far"})
    job.wait()
    agent.kill()
    shutil.rmtree(site.root / "agent-far")
    with pytest.raises(rota.OutputLost, match="worker-0, attempt 1"):
        list(job.logs())


def test_a_jobs_events_end_with_it(client):
    client.submit(command="true")
    job = client.submit(command="exit 3")
    events = list(job.events(follow=True))
    assert {event.job for event in events} == {job.id}
    assert isinstance(events[0], records.JobSubmitted)
    assert isinstance(events[-1], records.JobEnded)
    assert (events[-1].type, events[-1].reason, events[-1].exit_code) == (
        "JobEnded",
        "NonZeroExit",
        3,
    )
    assert list(job.events(after=events[1].position, follow=True)) == events[2:]
    assert list(job.events(after=events[-1].position, follow=True)) == []
    assert pickle.loads(pickle.dumps(events)) == events


def assert_agrees(value, printed, path=""):
    """A record and the command line's JSON, which are made by different code."""
    if dataclasses.is_dataclass(value):
        members = {
            name.replace("_", ""): member for name, member in vars(value).items() if name != "name"
        }
        members |= members.pop("custom", {})
        printed = {name.lower(): member for name, member in printed.items()}
        assert printed.pop("name", None) in (None, getattr(value, "name", None)), path
        assert_agrees(members, printed, path)
    elif isinstance(value, dict):
        assert value.keys() == printed.keys(), path
        for key in value:
            assert_agrees(value[key], printed[key], f"{path}.{key}")
    elif isinstance(value, list):
        for item, printed_item in zip(value, printed, strict=True):
            assert_agrees(item, printed_item, path)
    elif isinstance(value, datetime):
        assert abs(value - datetime.fromisoformat(printed)) < timedelta(milliseconds=1), path
    else:
        assert (value.total_seconds() if isinstance(value, timedelta) else value) == printed, path


def test_records_agree_with_the_command_lines_json(make_site):
    site = make_site(gpus=1, args=["--resource", "seat=2", "--label", "rack=a"])
    client = rota.Client()
    resources = {"cpu": 0.5, "gpu": 1, "seat": 1}
    job = client.submit(command="exit 1", time_limit="90s", resources=resources)
    job.wait("failed")
    assert_agrees(job.show(), site.json("show", job.id))
    assert_agrees(job.why(), site.json("why", job.id))
    assert_agrees(client.list(all=True), site.json("list", "--all"))
    assert_agrees(client.nodes(), site.json("nodes"))
    assert_agrees({"queues": client.queues(), "usage": client.usage()}, site.json("queues"))
    assert_agrees(client.status(digest=True), site.json("status", "--digest"))
    assert_agrees(list(client.events()), site.json("events"))


def test_an_event_of_a_newer_controller_is_unknown():
    event = load("events", "core").Event
    message = bytearray(event.new_message(position=9).to_bytes())
    segment_table_and_root = 16
    at = segment_table_and_root + 2 * event.schema.node.struct.discriminantOffset
    message[at : at + 2] = (60000).to_bytes(2, "little")
    with event.from_bytes(bytes(message)) as reader:
        decoded = SHAPES.decode(reader)
    assert (type(decoded), decoded.type, decoded.position) == (records.Event, "Unknown", 9)


def test_the_record_types_are_current():
    current = subprocess.check_output([sys.executable, PACKAGE / "write-record-types", "--print"])
    committed = (PACKAGE / "rota/records.pyi").read_bytes()
    assert committed == current, "run rpc/python/write-record-types"


def test_after_pruning_a_gap_is_an_error_and_logs_have_the_latest_attempts(make_site):
    site = make_site(config="retention: {events: {size: 1Mi}}")
    client = rota.Client()
    job = client.submit(command="echo task $ROTA_TASK", array=range(2))
    job.wait()

    def is_pruned_after_more_history():
        noise = ({"command": secrets.token_hex(200), "suspend": True} for _ in range(2000))
        client.kill(*client.submit_many(noise))
        site.restart_controller()  # A start prunes at once.
        return next(client.events()).position > 1

    wait_until(is_pruned_after_more_history, "the pruning", timeout=120)
    with pytest.raises(rota.EventsPruned):
        list(client.events(after=1))
    assert list(job.events(follow=True)) == []
    assert sorted(job.logs(follow=True)) == ["task 0\n", "task 1\n"]


def test_the_logs_of_an_executors_job_are_its_workers(client):
    with rota.Executor() as executor:
        executor.submit(print, "from a call", flush=True).result(60)
        [calls] = [job for job in client.list() if client.job(job.id).show().calls]
        assert "from a call\n" in client.job(calls.id).logs(follow=True)
