import contextlib
import hashlib
import socket
import subprocess

import pytest
from cluster import PROGRAMS
from web_kit import Visitor, log_in


def test_without_a_login_only_metrics_and_probes_answer_and_name_no_job(site):
    site.rota("submit", "--name", "secret-plan", "--suspend", "--", "true")
    stranger = Visitor(site.json("status")["dashboard"])
    for path in ("/metrics", "/healthz", "/readyz"):
        answer = stranger.fetch(path)
        assert answer.status == 200
        assert "secret-plan" not in answer.text
    for path in ("/", "/app.js", "/app.css", "/icon.svg", "/api/list", "/login/", "/login/0", "/x"):
        answer = stranger.fetch(path)
        assert answer.status == 401, path
        assert "rota dashboard" in answer.text
    assert stranger.post("list").status == 401


def test_a_link_works_once_and_sets_the_guards(site, client):
    link = client.dashboard()
    assert Visitor(link).fetch(Visitor(link).url.path, "HEAD").status == 405
    visitor = Visitor(link).log_in()
    cookie = visitor.first_page.headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
    policy = visitor.first_page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert visitor.call("status")["user"] == site.json("status")["user"]

    again = Visitor(link).fetch(visitor.url.path)
    assert (again.status, again.headers["Set-Cookie"]) == (401, None)
    assert "has been used" in again.text


def test_a_cookie_that_another_port_has_seen_opens_no_call(site):
    visitor = log_in(site)
    key = visitor.headers["X-Rota-Key"]
    assert key not in visitor.fetch("/").text
    assert visitor.post("status", X_Rota_Key="").status == 401
    assert visitor.post("status", X_Rota_Key=log_in(site).headers["X-Rota-Key"]).status == 401
    assert visitor.post("status", Cookie="").status == 401


def test_links_and_logins_expire(site):
    (site.root / "faults").mkdir()
    plain = dict(site.env)
    site.env["LD_PRELOAD"] = str(PROGRAMS / "../test/e2e/libe2e_faults.so")
    site.env["ROTA_TEST_FAULTS"] = str(site.root / "faults")
    site.restart_controller()
    site.env = plain
    visitor = log_in(site)
    late = Visitor(site.rota("dashboard"))

    (site.root / "faults/clock").write_text("301")
    assert late.fetch(late.url.path).status == 401
    assert visitor.post("status").status == 200
    (site.root / "faults/clock").write_text(str(7 * 24 * 3600 + 1))
    assert visitor.post("status").status == 401
    assert visitor.fetch("/").status == 401


def test_a_login_outlasts_a_restart_until_its_user_logs_out(site):
    visitor = log_in(site)
    site.restart_controller()
    assert visitor.call("status")["pid"] == site.controller_pid
    visitor.call("logout")
    site.restart_controller()
    assert visitor.post("status").status == 401


def test_logins_end_when_another_program_has_taken_the_port(site):
    visitor = log_in(site)
    site.kill_controller()
    with socket.create_server(("127.0.0.1", visitor.url.port)):
        site.start_controller()
    thief = Visitor(site.json("status")["dashboard"])
    cookie = visitor.headers["Cookie"].replace(str(visitor.url.port), str(thief.url.port), 1)
    assert (
        thief.post("status", Cookie=cookie, X_Rota_Key=visitor.headers["X-Rota-Key"]).status == 401
    )


def test_no_secret_of_a_login_is_kept_or_logged(site):
    visitor = log_in(site)
    secrets = [visitor.url.path.rpartition("/")[2], visitor.headers["X-Rota-Key"]]
    secrets.append(visitor.headers["Cookie"].partition("=")[2])
    for file in site.root.rglob("*"):
        if file.is_file():
            content = file.read_bytes()
            assert not any(secret.encode() in content for secret in secrets), file
    assert (site.home / "web").stat().st_mode & 0o077 == 0


def test_a_login_has_its_users_rights_and_ends_with_their_credential(site):
    job = int(site.rota("submit", "--", "sleep", "600"))
    site.rota("wait", job, "--for", "running")
    ann = log_in(site, "ann")
    node = site.json("nodes")[0]["name"]
    assert (ann.call("status")["user"], ann.call("status")["admin"]) == ("ann", False)
    assert ann.call("allowed", job=job)["actions"] == []
    refusals = [
        ann.call("control", action="kill", jobs=[job])["results"][0]["refusal"],
        ann.call("output", job=job)["refusal"],
        ann.call("insight", job=job)["refusal"],
        ann.call("access", job=job)["refusal"],
        ann.call("scale", job=job, roles={"worker": 2})["refusal"],
    ]
    assert {refusal["kind"] for refusal in refusals} == {"Forbidden"}
    assert ann.post("controlNodes", {"action": "drain", "nodes": [node]}).status == 403
    for method in ("submit", "login", "createCredential", "shutdown", "backup", "openSession"):
        assert log_in(site).post(method).status == 404
    assert site.json("show", job)["state"] == "running"
    assert site.json("nodes")[0]["state"] == "ready"

    site.rota("credential", "revoke", "--user", "ann")
    assert ann.post("status").status == 401
    assert ann.post("browse?at=1").status == 401


def test_other_sites_and_other_names_are_refused(site):
    job = int(site.rota("submit", "--suspend", "--", "true"))
    visitor = log_in(site)
    kill = {"action": "kill", "jobs": [job]}
    port = visitor.url.port
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}"):
        assert visitor.post("control", kill, Origin=origin).status == 403
    for host in (f"other.example:{port}", "localhost.other.example", "127.0.0.1.other.example"):
        assert visitor.post("control", kill, Host=host, Origin=f"http://{host}").status == 403
        assert visitor.fetch("/", Host=host).status == 403
    assert visitor.fetch("/api/control").status == 405
    assert site.json("show", job)["state"] == "paused"

    tunnel = "localhost:8080"
    assert visitor.post("control", kill, Host=tunnel, Origin=f"http://{tunnel}").status == 200
    assert site.json("show", job)["state"] == "killed"


def test_slow_and_oversized_requests_hold_up_nothing(site):
    visitor = log_in(site)
    address = ("127.0.0.1", visitor.url.port)
    head = b"POST /api/status HTTP/1.1\r\nHost: localhost\r\n"
    with contextlib.ExitStack() as stack:

        def begin(sent):
            connection = stack.enter_context(socket.create_connection(address, timeout=20))
            connection.sendall(sent)
            return connection

        slow = [begin([b"", head, head + b"Content-Length: 9\r\n\r\n{"][n % 3]) for n in range(600)]
        assert visitor.post("status").status == 200
        assert visitor.fetch("/metrics").status == 200
        assert slow[0].recv(1) == b""

        assert b" 413 " in begin(head + b"Content-Length: 10000000000\r\n\r\n").recv(99)
        assert b" 431 " in begin(head + b"X: " + b"x" * 40_000 + b"\r\n\r\n").recv(99)
        endless = begin(head + b"Transfer-Encoding: chunked\r\n\r\n")
        with pytest.raises(ConnectionError):
            for _ in range(10_000):
                endless.sendall(b"4000\r\n" + b"x" * 0x4000 + b"\r\n")
        assert visitor.post("status").status == 200


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("show", "{", "JSON"),
        ("show", '{"job": "one"}', "job"),
        ("show", '{"jbo": 1}', "jbo"),
        ("show", "[" * 30_000, ""),
        ("control", '{"action": "melt"}', "action"),
        ("show?at=soon", "{}", "position"),
        ("show?at=1", '{"job": -1}', "job"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_request_is_told_why(site, path, body, cause):
    visitor = log_in(site)
    answer = visitor.fetch(f"/api/{path}", "POST", body)
    assert answer.status == 400
    assert cause in answer.text
    assert visitor.post("status").status == 200


def fingerprint(visitor):
    connection = visitor.connect()
    connection.connect()
    with contextlib.closing(connection):
        return hashlib.sha256(connection.sock.getpeercert(True)).digest().hex(":").upper()


def test_off_loopback_the_dashboard_is_tls_and_metrics_stay_plain(make_site):
    site = make_site(args=["--http", "0.0.0.0:0", "--dashboard-host", "Rota.Example"])
    plain = Visitor("http://" + site.json("status")["http"])
    assert plain.fetch("/metrics").status == 200

    login = site.json("dashboard")
    visitor = Visitor(login["url"])
    assert (visitor.url.scheme, visitor.url.hostname) == ("https", "rota.example")
    assert plain.fetch(visitor.url.path).status == 404
    assert "Secure" in visitor.log_in().first_page.headers["Set-Cookie"]
    assert fingerprint(visitor) == login["certificate"]
    assert visitor.post("status", Origin=f"http://{visitor.url.netloc}").status == 403

    site.restart_controller()
    assert fingerprint(visitor) == login["certificate"]
    assert visitor.post("status", Origin=f"https://{visitor.url.netloc}").status == 200


@pytest.fixture
def pem(tmp_path):
    """A key, and its certificate."""
    words = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out crt"
    subprocess.run(words.split(), cwd=tmp_path, check=True, capture_output=True)
    return (tmp_path / "key").read_text(), (tmp_path / "crt").read_text()


@pytest.mark.parametrize("saved", ["as made", "by a Windows editor"])
def test_a_given_certificate_is_served(make_site, tmp_path, pem, saved):
    text = pem[1] + pem[0]
    if saved != "as made":
        text = "\ufeff" + text.replace("\n", "\r\n")
    (tmp_path / "both.pem").write_bytes(text.encode())
    site = make_site(args=["--dashboard-certificate", tmp_path / "both.pem"])
    visitor = log_in(site)
    words = ["openssl", "x509", "-fingerprint", "-sha256", "-noout"]
    assert fingerprint(visitor) in subprocess.check_output(words, input=pem[1], text=True)


def test_a_certificate_without_its_key_is_refused(tmp_path, pem):
    words = [PROGRAMS / "rotad", "--home", tmp_path / "home", "--no-local-node"]
    words += ["--dashboard-certificate", tmp_path / "crt"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=30)
    assert done.returncode == 2
    assert "it has no key" in done.stderr


def test_the_dashboard_can_be_off(make_site):
    site = make_site(args=["--dashboard", "off"])
    assert site.json("status")["dashboard"] == ""
    with pytest.raises(AssertionError, match="serves no dashboard"):
        site.rota("dashboard")
    assert Visitor("http://" + site.json("status")["http"]).fetch("/").status == 404
