"""Submitting, waiting for and controlling jobs."""

import os
import pickle
from datetime import timedelta

import pytest
from client_kit import FOR_EVER
from cluster import wait_until

import rota


def true_ones(conditions):
    assert len(conditions) == 6
    return {name for name, status in conditions.items() if status}


def test_a_job_is_created_and_succeeds(client):
    job = client.submit(name="pair", replicas=2, command="echo I am $ROTA_RANK")
    assert true_ones(job.wait_for_conditions("Succeeded", "Failed")) == {"Created", "Succeeded"}
    assert job.pod_names() == ["worker-0", "worker-1"]
    assert {line.pod: line for line in job.logs()} == {
        "worker-0": "I am 0\n",
        "worker-1": "I am 1\n",
    }


def test_an_unschedulable_job_is_created_and_never_running(client):
    job = client.submit(command="true", resources={"cpu": 1000})
    job.wait_for_conditions("Created", timeout=0)
    for _ in range(20):
        assert true_ones(job.conditions()) == {"Created"}
    with pytest.raises(TimeoutError, match="job 1 is not Running"):
        job.wait_for_conditions("Running", timeout=0.05)
    assert job.why().reason == "Infeasible"
    assert job.pod_names() == []
    assert list(job.logs()) == []
    assert [(each.resources.cpu, each.infeasible) for each in client.demand()] == [(1000, 1)]


def test_a_failure_has_the_code_and_last_lines_even_if_they_are_not_utf8(client):
    job = client.submit(command=r"printf 'bad \377 byte\n'; exit 7")
    with pytest.raises(rota.JobFailed, match="NonZeroExit") as failure:
        job.wait()
    assert failure.value.exit_code == 7
    assert "bad \ufffd byte" in str(failure.value)
    assert str(pickle.loads(pickle.dumps(failure.value))) == str(failure.value)
    assert job.wait_for_conditions("Succeeded", "Failed")["Failed"]
    assert job.wait("failed", timeout=0).exit_code == 7
    with pytest.raises(rota.Invalid):
        job.wait("done")


def test_a_job_inherits_directory_environment_and_umask(client, site, monkeypatch):
    monkeypatch.chdir(site.work)
    monkeypatch.setenv("ODD", os.fsdecode(b"caf\xe9"))
    mask = os.umask(0o027)
    try:
        job = client.submit(command='echo "$(pwd) $ODD $my_own $(umask)"', env={"my_own": 3})
    finally:
        os.umask(mask)
    printed = b"".join(piece.data for piece in job.output(follow=True))
    assert printed == bytes(site.work) + b" caf\xe9 3 0027\n"


def test_fields_take_python_spellings_and_values(client, site):
    first = client.submit(command="true")
    spec = client.dry_run(
        time_limit=timedelta(minutes=90),
        after=[first],
        array=range(2, 6),
        directory=site.work,
        node_selector={"my_label": "a"},
        retry_rules=[{"exit_codes": [75], "action": "free"}],
        roles={"my_role": {"command": ["x", 1], "resources": {"cpu": 0.25, "my_thing": 2}}},
    )
    assert (spec.time_limit, spec.after) == (timedelta(minutes=90), [first.id])
    assert [(tasks.first, tasks.last) for tasks in spec.array.tasks] == [(2, 5)]
    assert (spec.directory, spec.node_selector) == (str(site.work), {"my_label": "a"})
    assert spec.retry_rules[0].exit_codes == [75]
    role = spec.roles["my_role"]
    assert (role.command, role.resources.cpu) == (["x", "1"], 0.25)
    assert role.resources.custom == {"my_thing": 2}
    assert len(client.list(all=True)) == 1


def test_keywords_replace_the_fields_of_a_file_or_a_dict(client, site):
    file = site.work / "job.yaml"
    file.write_text("name: from-file\nretries: 2\ncommand: echo hi\n")
    for source in (file, str(file), {"name": "from-file", "retries": 2, "command": "echo hi"}):
        spec = client.submit(source, retries=5).show().spec
        assert (spec.name, spec.retries) == ("from-file", 5)


def test_a_manifest_runs_on_the_host(client):
    container = {"name": "main", "image": "busybox", "command": ["echo", "from a manifest"]}
    manifest = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "batch"},
        "spec": {"template": {"spec": {"containers": [container], "restartPolicy": "Never"}}},
    }
    manifest["spec"]["ttlSecondsAfterFinished"] = 60
    with pytest.warns(UserWarning, match="ttlSecondsAfterFinished"):
        job = client.submit(manifest, on_host=True)
    assert list(job.logs(follow=True)) == ["from a manifest\n"]


@pytest.mark.parametrize(
    ("source", "fields", "words"),
    [
        (None, {}, "command"),
        (None, {"command": "true", "retrys": 1}, "retries"),
        (None, {"command": "true", "name": object()}, "its type is object"),
        (None, {"command": "true", "time_limit": 1, "timeLimit": 2}, "given twice"),
        (None, {"command": "true", "env": {"A": "x" * (20 << 20)}}, "larger than 16Mi"),
        (None, {"command": "true", "key": 5}, "wrong type"),
        ("python3 train.py", {}, "pass it as `command=`"),
    ],
)
def test_a_bad_job_is_refused_with_the_cause(client, source, fields, words):
    with pytest.raises(rota.Invalid, match=words):
        client.submit(source, **fields)
    assert client.list(all=True) == []


def test_a_key_gives_the_same_job_again(client):
    ids = [client.submit(command="true", key=key).id for key in ("a", "b", "a")]
    assert ids == [1, 2, 1]


def test_many_jobs_are_submitted_listed_in_pages_and_killed(client):
    jobs = client.submit_many(
        {"command": "true", "name": f"n{index}", "suspend": True} for index in range(1100)
    )
    assert [(each.id, each.name) for each in client.list()] == [
        (job.id, f"n{index}") for index, job in enumerate(jobs)
    ]
    assert [each.id for each in client.list(after=5, limit=2)] == [6, 7]
    client.kill(*jobs)
    assert client.list() == []
    assert len(client.list(state="killed")) == 1100


def test_each_of_many_is_accepted_or_refused_alone(client):
    good = {"command": "true", "suspend": True}
    with pytest.raises(rota.Invalid, match="index 1"):
        client.submit_many([good, {"comand": "true"}])
    with pytest.raises(rota.Refused, match="nowhere") as refused:
        client.submit_many([good, {**good, "queue": "nowhere"}, good])
    assert list(refused.value.results) == [1, refused.value, 2]
    with pytest.raises(rota.NotFound):
        client.kill(99, 2)
    assert [each.id for each in client.list()] == [1]


def test_pause_update_resume_kill_and_retry(make_site):
    make_site(config="queues: {default: {}, other: {}}")
    job = rota.Client().submit(command=FOR_EVER)
    job.wait("running")
    with pytest.raises(rota.WrongState, match="running"):
        job.retry()
    job.pause()
    job.wait("paused")
    job.set_priority(150)
    job.update(queue="other", time_limit=timedelta(hours=1))
    shown = job.show()
    assert (shown.priority, shown.queue) == (150, "other")
    assert shown.spec.time_limit == timedelta(hours=1)
    job.update(time_limit=0)
    assert job.show().spec.time_limit is None
    with pytest.raises(rota.Invalid, match="out of range"):
        job.set_priority(-1)
    job.resume()
    job.wait("running")
    job.kill()
    job.wait("killed")
    job.retry()
    job.wait("running")
    assert job.show().pods[0].attempt == 3


def test_a_pod_group_is_updated(client):
    job = client.submit(image="busybox", replicas=3, suspend=True)
    job.update(min_member=2, min_resources={"cpu": 1.5, "memory": 1 << 30})
    group = job.show().spec.kubernetes
    assert (group.min_member, group.min_resources.cpu) == (2, 1.5)
    job.update(min_resources={})
    assert job.show().spec.kubernetes.min_resources is None


def test_an_admin_approves(make_site):
    site = make_site(gpus=2, config="queues: {default: {gpusPerUser: 1}}")
    job = rota.Client().submit(command="true", resources={"gpu": 2})
    assert job.show().state == "unapproved"
    rota.Client(**site.tls("boss", admin=True)).job(job).approve()
    assert job.wait().state == "finished"


def test_a_service_is_scaled(client):
    job = client.submit(kind="service", command="echo up $ROTA_INDEX; sleep 1000")
    lines = job.logs(follow=True)
    assert next(lines) == "up 0\n"
    job.scale(worker=2)
    assert next(lines) == "up 1\n"


def test_insight(client):
    job = client.submit(command="true")
    assert job.insight() is None
    job.set_insight({"loss": 0.25})
    assert job.insight() == {"loss": 0.25}


def test_an_attached_job_ends_with_its_client(site, client):
    with rota.Client() as closed:
        first = closed.submit(command=FOR_EVER, attached=True).id
        detached = closed.submit(command=FOR_EVER).id
    dropped = rota.Client().submit(command=FOR_EVER, attached=True).id
    wait_until(lambda: [each.id for each in client.list()] == [detached], "the kills")
    assert [client.job(id).show().reason for id in (first, dropped)] == ["ClientGone"] * 2
    with pytest.raises(rota.RotaError, match="closed"):
        closed.status()


def test_run_prints_the_output_and_raises_a_failure(client, capsys):
    job = client.run(command="printf 'no newline'; echo oops >&2")
    assert capsys.readouterr() == ("no newline", "oops\n")
    assert job.show().state == "finished"
    with pytest.raises(rota.JobFailed) as failure:
        client.run(command="printf $ROTA_TASK; exit $ROTA_TASK", array=range(2))
    assert failure.value.exit_code == 1
    assert sorted(capsys.readouterr().out.splitlines()) == ["[task 0] 0", "[task 1] 1"]
