"""Sessions and endpoints."""

import signal
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from client_kit import FOR_EVER
from cluster import wait_until

import rota


@pytest.fixture
def job(client):
    running = client.submit(command=FOR_EVER, replicas=2)
    running.wait("running")
    return running


def read_until(session, text):
    seen = b""
    while text not in seen:
        seen += session.receive().out
    return seen


def test_exec(job):
    done = job.exec("echo $ROTA_INDEX; echo oops >&2; exit 4", pod="worker-1")
    assert (done.returncode, done.stdout, done.stderr) == (4, b"1\n", b"oops\n")
    data = bytes(range(256)) * 20_000
    assert job.exec(["cat"], input=data).stdout == data
    assert job.exec(["true"], input=data).returncode == 0
    with pytest.raises(rota.NotFound):
        job.exec("true", pod="worker-2")
    with pytest.raises(TimeoutError):
        job.exec(FOR_EVER, timeout=0.05)


def test_exec_needs_a_running_pod(client):
    with pytest.raises(rota.WrongState):
        client.submit(command="true", suspend=True).exec("true")
    ended = client.submit(command="true")
    ended.wait()
    with pytest.raises(rota.WrongState):
        ended.exec("true")


def test_a_session_has_a_terminal_and_takes_signals(job):
    with job.session("stty size; read x; stty size; exec sleep 1000", terminal=(30, 90)) as session:
        read_until(session, b"30 90")
        session.resize(40, 100)
        session.send(b"\n")
        read_until(session, b"40 100")
        session.signal(signal.SIGKILL)
        assert session.communicate()[0] == 128 + signal.SIGKILL


def test_closing_a_session_hangs_up(job):
    with job.session("echo $$; exec sleep 1000") as session:
        process = Path("/proc", read_until(session, b"\n").decode().strip())
        assert process.exists()
    wait_until(lambda: not process.exists(), "the hang-up")
    with pytest.raises(rota.RotaError, match="closed"):
        session.receive()


def test_a_session_feeds_the_pods_own_program(client):
    job = client.submit(command=["sort"], input="pipe")
    job.wait("running")
    with job.session(attach=True) as session:
        assert session.communicate(b"b\na\n") == (0, b"a\nb\n", b"")


def test_a_session_ends_with_the_controller(job, site):
    session = job.session("cat")
    site.restart_controller()
    with pytest.raises(rota.NoController):
        session.receive()


def test_an_endpoint_leads_to_the_jobs_own_server(client, site):
    (site.work / "page").write_text("served")
    serve = f"exec {sys.executable} -m http.server --bind 127.0.0.1 $ROTA_PORT_API"
    job = client.submit(command=serve, directory=site.work, endpoints=["api"])
    url = job.endpoint_url("api", timeout=30)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(url + "page").read() == b"served"
    assert [(each.name, each.state) for each in job.endpoints()] == [("api", "running")]
    with pytest.raises(rota.NotFound):
        job.endpoint_url("other")
    job.kill()
    job.wait("killed")
    with pytest.raises(rota.WrongState):
        job.endpoint_url("api")


def test_access_opens_ssh(job, site):
    job.add_endpoint("ssh")
    url = urllib.parse.urlsplit(job.endpoint_url("ssh", pod="worker-1", timeout=30))
    access = job.access()
    assert "PRIVATE" not in repr(access) and access.token not in repr(access)
    key, known = site.work / "key", site.work / "known"
    key.touch(0o600)
    key.write_text(access.user_key)
    known.write_text(f"* {access.host_public_key}\n")
    ssh = ["ssh", "-F", "none", "-i", key, "-o", f"UserKnownHostsFile={known}", "-oBatchMode=yes"]
    assert url.hostname == "127.0.0.1"
    assert subprocess.check_output([*ssh, url.geturl(), "echo $ROTA_INDEX"]) == b"1\n"
