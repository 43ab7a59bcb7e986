"""Nothing is lost or doubled when the controller or a connection goes."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from client_kit import FOR_EVER, LossyHome, until_exists
from cluster import wait_until

import rota
from rota import records


@pytest.fixture(params=["socket", "tls"])
def client(request, site):
    with rota.Client(**site.tls() if request.param == "tls" else {}) as connected:
        yield connected


@pytest.fixture
def lossy(site):
    with contextlib.closing(LossyHome(site)) as home:
        yield home


@pytest.fixture
def pool():
    # Does not wait, since a failed test's threads end only with the client.
    threads = ThreadPoolExecutor(8)
    yield threads
    threads.shutdown(wait=False)


def test_a_submission_whose_reply_is_lost_is_one_job(lossy, monkeypatch):
    client = rota.Client(lossy.path)
    monkeypatch.setenv("MARK", "only in a submission")
    lossy.lose_reply_to(b"only in a submission")
    job = client.submit(command="true")
    assert lossy.losses == 1
    assert [each.id for each in client.list(all=True)] == [job.id]


def test_a_change_whose_reply_is_lost_is_not_sent_again(lossy):
    client = rota.Client(lossy.path)
    lossy.lose_reply_to(b"lost-reply")
    with pytest.raises(rota.OutcomeUnknown):
        client.create_credential("lost-reply")
    assert len(client.credentials()) == 1


def test_submissions_and_events_across_restarts(site, client, pool):
    names = [f"n{index}" for index in range(400)]
    events = client.events(follow=True)
    seen = [next(events)]
    jobs = [pool.submit(client.submit, command="true", name=name, suspend=True) for name in names]
    for index in (20, 120, 220):
        jobs[index].result(60)
        site.restart_controller()
    submitted = {job.result(60).id: name for job, name in zip(jobs, names, strict=True)}
    assert {each.id: each.name for each in client.list()} == submitted
    last = client.status().position
    seen += itertools.islice(events, last - 1)
    assert [event.position for event in seen] == list(range(1, last + 1))
    assert sum(isinstance(event, records.JobSubmitted) for event in seen) == len(names)


def test_logs_and_wait_across_restarts(site, client, pool):
    gates = [site.work / f"gate{part}" for part in range(3)]
    parts = [f"seq {at}0000 {at}9999; {until_exists(gate)}" for at, gate in enumerate(gates, 1)]
    job = client.submit(command="; ".join(parts))
    waiting = pool.submit(job.wait)
    lines = job.logs(follow=True)
    seen = []
    for gate in gates:
        seen += itertools.islice(lines, 5000)
        site.kill_controller()
        gate.touch()
        site.start_controller()
    assert [int(line) for line in (*seen, *lines)] == list(range(10000, 40000))
    assert waiting.result(60).state == "finished"


def test_an_idle_client_attaches_again(site, client):
    job = client.submit(command=FOR_EVER, attached=True)
    job.wait("running")
    # Any call would connect by itself.
    [dialer] = client._twin._link._dialers.values()
    earlier = dialer._connection
    site.restart_controller()
    wait_until(lambda: dialer._connection is not earlier, "the reconnection")
    assert site.json("show", job.id)["state"] == "running"
    # Had it not attached again, the job would live for another minute.
    client.close()
    site.rota("wait", job.id, "--for", "killed", "--timeout", "20s")


def test_patience_ends_but_the_client_stays_usable(site):
    client = rota.Client(patience=0.1)
    job = client.submit(command=FOR_EVER)
    site.kill_controller()
    with pytest.raises(rota.NoController, match="has not come back"):
        client.status()
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.2)
    site.start_controller()
    assert client.status().pid == site.controller_pid
