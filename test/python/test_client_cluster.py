"""Finding the controller, TLS, and what admins do."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from client_kit import FOR_EVER

import rota
from rota._target import Target


def test_the_controller_is_found_as_the_command_line_finds_it(monkeypatch, tmp_path):
    (tmp_path / "rota").mkdir()
    (tmp_path / "rota/rota.sock").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("ROTA_HOME", "/named")
    assert Target.find() == Target(home=Path("/named"))
    monkeypatch.delenv("ROTA_HOME")
    assert Target.find() == Target(home=tmp_path / "rota")
    monkeypatch.setenv("ROTA_ADDRESS", "[::1]:7450")
    with pytest.raises(rota.BadCredential, match="needs a credential"):
        Target.find()
    monkeypatch.setenv("ROTA_CREDENTIAL", "/me.pem")
    assert Target.find() == Target(address=("::1", 7450), credential=Path("/me.pem"))
    assert Target.find(home="/given") == Target(home=Path("/given"))
    for wrong in ("", "host", "host:99999", "::1:80", ":80"):
        with pytest.raises(rota.Invalid):
            Target.find(address=wrong)


def test_no_controller_is_an_error_at_once(site):
    remote = site.tls()
    site.kill_controller()
    with pytest.raises(rota.NoController, match="rota up"):
        rota.Client()
    with pytest.raises(rota.NoController, match="refused"):
        rota.Client(**remote)


def test_a_home_may_be_too_long_for_a_sockets_address(site):
    long = site.work / ("x" * 150)
    long.symlink_to(site.home)
    assert rota.Client(long).status().pid == site.controller_pid


def test_a_job_over_tls(site):
    job = rota.Client(**site.tls()).submit(command="head -c 8000000 /dev/zero")
    assert sum(len(piece.data) for piece in job.output(follow=True)) == 8_000_000


def test_a_user_is_no_admin_and_cannot_touch_anothers_job(site, client):
    job = client.submit(command=FOR_EVER)
    ada = rota.Client(**site.tls("ada"))
    assert (ada.status().user, ada.status().admin) == ("ada", False)
    for deed in (ada.job(job).kill, ada.credentials, ada.shutdown, lambda: ada.drain("n")):
        with pytest.raises(rota.Forbidden):
            deed()


def test_a_credential_is_created_used_and_revoked(site, client):
    made = client.create_credential("ada", lifetime=timedelta(days=2))
    assert "PRIVATE" not in repr(made)
    assert round((made.credential.expires_at - datetime.now(UTC)) / timedelta(days=1)) == 2
    assert client.credentials() == [made.credential]
    file = site.work / "ada.pem"
    file.write_text(made.bundle)
    ada = rota.Client(address=site.address, credential=file)
    events = ada.events(follow=True)
    next(events)
    assert [each.serial for each in client.revoke_credentials(user="ada")] == [
        made.credential.serial
    ]
    with pytest.raises(rota.BadCredential, match="revoked"):
        list(events)
    # The alert races with the client's first bytes.
    for _ in range(30):
        with pytest.raises(rota.BadCredential, match="revoked"):
            rota.Client(address=site.address, credential=file)


def test_a_wrong_credential_is_named(make_site):
    site, other = make_site(), make_site()
    cut = site.work / "cut.pem"
    cut.write_text(site.credential("--user", "ada").read_text()[:600])
    for credential, words in (
        (other.credential("--user", "ada"), "not the controller that issued"),
        (site.credential("--node", "n1"), "a node's credential"),
        (cut, "lacks its own or the CA's certificate"),
        (site.work / "missing.pem", "No such file"),
    ):
        with pytest.raises(rota.BadCredential, match=words):
            rota.Client(address=site.address, credential=credential)


def test_nodes_are_drained_disabled_and_enabled(make_site):
    make_site(local_node=False).add_agent("n1", cpus=3)
    client = rota.Client()
    job = client.submit(command=FOR_EVER)
    job.wait("running")
    client.drain("n1", note="new fans")
    [node] = client.nodes()
    assert (node.state, node.capacity.cpu, node.free.cpu) == ("draining", 3, 2)
    assert "new fans" in node.message
    client.disable("n1")
    job.wait("queued")
    client.enable("n1")
    job.wait("running")
    with pytest.raises(rota.NotFound):
        client.drain("n2")


def test_secrets(client):
    client.set_secret("blob", {"type": "memory"})
    assert [each.name for each in client.secrets()] == ["blob"]
    with pytest.raises(rota.Invalid) as refused:
        client.set_secret("blob", {"type": "s3", "key": ["hunter" + "2"]})
    assert "hunter2" not in str(refused.value)
    client.delete_secret("blob")
    assert client.secrets() == []


def test_a_backup_is_restored_after_a_shutdown(site, client):
    job = client.submit(command="true")
    job.wait()
    folder = site.work / "backups/one"
    assert client.backup(folder).position == client.status().position
    assert (folder / "store").stat().st_mode & 0o777 == 0o700
    with pytest.raises(rota.Invalid, match="not an empty directory"):
        client.backup(folder)
    client.submit(command="true").wait()
    client.shutdown()
    assert site.controller.process.wait(30) == 0
    site.rota("restore", folder)
    site.start_controller()
    assert [each.id for each in client.list(all=True)] == [job.id]
