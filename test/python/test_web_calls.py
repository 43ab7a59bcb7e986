import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import PROGRAMS, wait_until
from web_kit import Visitor, log_in


def browse_all(visitor, at=None, **request):
    ids = []
    while True:
        page = visitor.call("browse", at, **request)
        ids += [job["id"] for job in page["jobs"]]
        if page["next"] is None:
            return ids
        request["before"] = page["next"]


def test_browsing_goes_from_the_newest_job_through_filters_and_pages(site, client):
    client.submit_many({"command": "true", "name": f"Run-{n}", "suspend": True} for n in range(150))
    client.kill(*range(60, 131))
    visitor = log_in(site)
    unfinished = [*range(150, 130, -1), *range(59, 0, -1)]
    assert browse_all(visitor, limit=7) == unfinished
    assert browse_all(visitor, limit=7, all=True) == [*range(150, 0, -1)]
    assert browse_all(visitor, state="killed") == [*range(130, 59, -1)]
    assert browse_all(visitor, name="run-14") == [*range(150, 140, -1), 15]
    assert browse_all(visitor, owner="nobody") == browse_all(visitor, state="running") == []

    page = visitor.call("browse", limit=len(unfinished))
    assert page["next"] is None
    assert page["jobs"][0]["message"] == site.json("show", 150)["message"]
    assert {"state": "paused", "jobs": len(unfinished)} in page["unfinished"]
    assert "no state" in visitor.call("browse", state="asleep")["refusal"]["message"]


def test_browsing_crosses_the_ids_that_a_restore_has_skipped(site):
    for _ in range(2):
        site.rota("run", "--", "true")
    site.rota("backup", site.root / "backup")
    site.kill_controller()
    shutil.rmtree(site.home)
    site.rota("restore", site.root / "backup", "--last-id", 10**9)
    site.start_controller()
    job = int(site.rota("submit", "--suspend", "--", "true"))
    assert job > 10**9
    assert [row["id"] for row in log_in(site).call("browse", all=True)["jobs"]] == [job, 2, 1]


def test_what_is_allowed_follows_the_state(site, client):
    visitor = log_in(site)

    def allowed(job):
        return set(visitor.call("allowed", job=job.id)["actions"]) - {"read"}

    job = client.submit(command="sleep 600", suspend=True)
    assert allowed(job) == {"resume", "kill", "priority"}
    job.resume()
    assert allowed(job) == {"pause", "kill", "priority"}
    job.kill()
    site.rota("wait", job.id, "--for", "killed")
    assert allowed(job) == {"retry"}
    assert "scale" in allowed(client.submit(command="true", kind="service", suspend=True))
    assert visitor.call("allowed", job=job.id)["highestPriority"] == 1000
    assert log_in(site, "ann").call("allowed", job=job.id)["highestPriority"] == 200


def test_a_waiting_call_returns_with_the_next_event(site):
    visitor = log_in(site)
    position = visitor.call("browse")["position"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(visitor.call, "watch", after=position, wait=True)
        site.rota("submit", "--suspend", "--", "true")
        assert waiting.result()["events"][0]["type"] == "JobSubmitted"


def test_output_is_never_cut_inside_a_character(site, client):
    script = r"printf 'a\342\202'; until [ -e go ]; do sleep 0.01; done; printf '\254b'"
    job = int(site.rota("submit", "--", "sh", "-c", script))
    site.rota("wait", job, "--for", "running")
    visitor = log_in(site)
    pod = visitor.call("show", job=job)["job"]["pods"][0]
    key = {name: pod[name] for name in ("epoch", "job", "task", "role", "index", "attempt")}

    def read(offset):
        cursor = {"key": key, "node": pod["node"], "outOffset": offset}
        return visitor.call("output", job=job, cursors=[cursor])["outputs"][0]["chunk"]

    assert wait_until(lambda: read(0)["out"], "output") == "a"
    offset = read(0)["outOffset"]
    assert (read(offset)["out"], read(offset)["outOffset"]) == ("", offset)
    (site.work / "go").touch()
    site.rota("wait", job)
    assert read(offset)["out"] == "€b"


@pytest.fixture
def story(make_site):
    """A site, and the controller's own answers at several positions of its log."""
    site = make_site(gpus=2)
    visitor = log_in(site)
    moments = {}

    def remember():
        moments[site.json("status")["position"]] = answers(visitor, None)

    site.rota("submit", "--gpus", 2, "--", "sleep", 600)
    site.rota("submit", "--gpus", 1, "--", "sh", "-c", "test -e mended")
    site.rota("submit", "--array", "0-2", "--gpus", 1, "--", "true")
    site.rota("wait", 1, "--for", "running")
    remember()
    site.rota("kill", 1)
    site.rota("wait", 2, "--for", "failed")
    site.rota("wait", 3)
    remember()
    (site.work / "mended").touch()
    site.rota("retry", 2)
    site.rota("wait", 2)
    site.rota("node", "drain", site.json("nodes")[0]["name"])
    site.rota("submit", "--", "true")
    remember()
    return site, moments


def answers(visitor, at):
    found = {name: visitor.call(name, at) for name in ("nodes", "demand")}
    found["queues"] = visitor.call("queues", at)["queues"]
    found["browse"] = visitor.call("browse", at, all=True)
    found["holders"] = [(it["job"], it["gpus"]) for it in visitor.call("holders", at)["holders"]]
    for job, task in ((1, None), (2, None), (3, None), (3, 1), (4, None)):
        found["show", job, task] = visitor.call("show", at, job=job, task=task)
        found["why", job, task] = visitor.call("why", at, job=job)["explanation"]["message"]
    found["events"] = visitor.call("watch", at, job=2)
    return found


def test_the_past_is_what_the_controller_answered_then(story):
    site, moments = story
    visitor = log_in(site)
    assert moments[min(moments)]["holders"] == [(1, [0, 1])]
    for position in [*moments, *reversed(moments)]:
        assert answers(visitor, position) == moments[position]
    assert visitor.post("control?at=5", {"action": "kill", "jobs": [4]}).status == 404
    assert "positions 1 to" in visitor.call("nodes", 10**9)["refusal"]["message"]


def test_history_steps_from_command_to_command_and_finds_times(story):
    site, moments = story
    visitor = log_in(site)
    ends = [event for event in site.json("events") if not event["continued"]]
    span = visitor.call("history")
    assert (span["live"], span["at"]["position"]) == (True, max(moments))
    assert span["first"] == visitor.call("history", time="2001-01-01T00:00:00Z")["at"]
    for before, event, after in zip(ends, ends[1:], ends[2:], strict=False):
        found = visitor.call("history", time=event["time"])
        positions = [found["previous"], found["at"]["position"], found["next"]]
        assert positions == [before["position"], event["position"], after["position"]]


@pytest.mark.parametrize("kind", ["home", "export"])
def test_a_copied_log_is_served_read_only(story, kind):
    site, moments = story
    source = site.root / "copy"
    if kind == "home":
        site.rota("backup", source)
    else:
        source.write_text(site.rota("replay", "export", site.home))
    words = [PROGRAMS / "rota-replay", "serve", source]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            visitor = Visitor(server.stdout.readline())
            assert visitor.post("browse").status == 401
            visitor.log_in()
            assert visitor.call("history")["live"] is False
            for position, then in moments.items():
                assert answers(visitor, position) == then
            assert answers(visitor, None) == moments[max(moments)]
            assert visitor.post("control", {"action": "kill", "jobs": [4]}).status == 404
        finally:
            server.terminate()
    assert server.returncode == 0
