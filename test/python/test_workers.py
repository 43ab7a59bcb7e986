import os
import signal
import time
from pathlib import Path

import pytest
from calls_kit import (
    await_file,
    await_nothing_left,
    client_process,
    event_types,
    idle_workers,
    lines,
    note,
    pools,
    worker_pids,
    workers,
)
from cluster import wait_until

import rota


def identity():
    return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]


def test_a_prestarting_node_has_one_idle_worker_for_each_cpu(make_site):
    site = make_site(cpus=3)
    with rota.Executor(idle_timeout=0) as first:
        first.prestart()
        wait_until(lambda: len(idle_workers(site)) == 3, "three idle workers")
    pids = worker_pids(site)
    assert len(pids) == 3
    assert site.json("nodes")[0]["free"]["cpu"] == 3

    with rota.Executor(idle_timeout=0) as second:
        second.prestart()
        assert {pid for pid, _ in second.map(lambda _: identity(), range(50))} <= pids
    assert worker_pids(site) == pids
    assert event_types(site).count("WorkerReady") == 3

    os.kill(pids.pop(), signal.SIGKILL)
    wait_until(lambda: event_types(site).count("WorkerReady") == 4, "another in its place")
    with rota.Executor() as third:
        with pytest.raises(rota.NotFound, match="no node"):
            third.prestart("nowhere")
        third.prestart([])
    await_nothing_left(site)


def test_actors_and_calls_with_and_without_gpus_run_in_prestarted_workers(make_site):
    class Holder:
        def identity(self):
            return identity()

    site = make_site(cpus=4, gpus=4)
    with rota.Executor() as executor:
        executor.prestart()
        wait_until(lambda: len(idle_workers(site)) == 4, "four idle workers")
        prestarted = worker_pids(site)
        with_gpu = executor.options(gpus=1)
        actors = executor.actor(Holder), with_gpu.actor(Holder)
        seen = [actor.identity().result() for actor in actors]
        seen += [executor.submit(identity).result(), with_gpu.submit(identity).result()]
        assert {pid for pid, _ in seen} == prestarted
        assert [devices for _, devices in seen] == ["", "0", "", "1"]


def test_a_worker_exits_before_its_gpu_is_released(make_site):
    site = make_site(gpus=1)
    with rota.Executor(gpus=1) as executor:
        pid, _ = executor.submit(identity).result()
        job = site.rota("submit", "--gpus", 1, "--", "test", "!", "-e", f"/proc/{pid}").strip()
        site.rota("wait", job)


def test_workers_serve_one_runtime_environment(site):
    with rota.Executor() as executor:
        views = [executor.options(runtime_env=rota.RuntimeEnv(env={"A": a})) for a in "xyx"]
        seen = [view.submit(lambda: (os.getpid(), os.environ["A"])).result() for view in views]
        assert [value for _, value in seen] == list("xyx")
        assert seen[0][0] != seen[1][0]
        assert len(pools(site)) == 2


def test_idle_workers_are_reaped(site):
    with rota.Executor(idle_timeout=0.1) as executor:
        executor.submit(int).result()
        wait_until(lambda: not workers(site), "the reaping")
        assert executor.submit(abs, -1).result() == 1


def test_calls_are_bound_late(site):
    def hang_unless_first():
        try:
            os.mkdir(first)
        except FileExistsError:
            time.sleep(600)

    first = site.work / "first"
    with rota.Executor(runtime_env=rota.RuntimeEnv(setup=hang_unless_first)) as executor:
        pids = set(executor.map(lambda _: os.getpid(), range(10), timeout=60))
        assert len(pids) == 1
        wait_until(lambda: site.json("nodes")[0]["free"]["cpu"] == 2, "the end of the bookings")
        assert sorted(pod["reason"] for pod in workers(site)) == ["Idle", "SettingUp"]
        assert {executor.submit(os.getpid).result(60)} == pids


def test_a_call_waits_for_a_node_with_its_resource(site):
    with rota.Executor(resources={"fpga": 1}) as executor:
        call = executor.submit(os.getenv, "ROTA_NODE")
        wait_until(lambda: site.json("why", executor.job_id)["reason"] == "Infeasible", "a reason")
        assert executor.options(resources={}).submit(abs, -1).result() == 1
        assert not call.done()
        site.add_agent("special", cpus=1, args=["--resource", "fpga=1"])
        assert call.result() == "special"


@pytest.mark.parametrize("transport", ["socket", "tls"])
@pytest.mark.parametrize("end", ["kill", "exit"])
@pytest.mark.parametrize("kind", ["pending", "infeasible"])
def test_demand_ends_with_its_client(site, transport, end, kind):
    script = f"""
        import time
        view = executor.options(cpus={1 if kind == "pending" else 99})
        calls = [view.submit(time.sleep, 600) for _ in range(10_000)]
    """
    client = client_process(site, script, site.tls() if transport == "tls" else None)
    waiting = 9998 if kind == "pending" else 10_000
    wait_until(
        lambda: [(row["calls"], row[kind]) for row in site.json("demand")] == [(waiting, waiting)],
        "the demand",
    )
    if end == "kill":
        client.kill()
    client.communicate()
    wait_until(lambda: site.json("demand") == [], "no demand", timeout=10)
    await_nothing_left(site)


def test_a_forked_child_does_not_keep_a_killed_clients_calls(site):
    script = """
        import os
        executor.options(cpus=99).submit(int)
        if os.fork() == 0:
            sys.stdin.read()
            os._exit(0)
    """
    client = client_process(site, script)
    wait_until(lambda: site.json("demand"), "the demand")
    client.kill()
    await_nothing_left(site)
    client.communicate()


def test_ctrl_c_ends_a_block_and_its_calls(site):
    script = """
        import time
        with executor:
            executor.submit(time.sleep, 600)
            print("ready", flush=True)
    """
    client = client_process(site, script)
    wait_until(lambda: workers(site), "a worker")
    client.send_signal(signal.SIGINT)
    client.communicate(timeout=20)
    assert client.returncode == -signal.SIGINT
    await_nothing_left(site)


def test_nothing_is_left_of_100_000_calls(site):
    def heap():
        status = Path(f"/proc/{site.controller_pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) << 10

    def run(count):
        script = f"assert sum(map(len, executor.map(bytes, [2000] * {count}))) == 2000 * {count}"
        client_process(site, script).communicate()
        await_nothing_left(site)

    run(1000)
    before = heap()
    run(100_000)
    wait_until(lambda: heap() - before < 4 << 20, "the controller's memory to return")


def test_quota_limits_the_bookings(make_site):
    site = make_site(cpus=4, config="queues:\n  default: {quota: {cpu: 2}}\n")
    with rota.Executor() as executor:
        calls = [executor.submit(await_file, site.work / "gate") for _ in range(4)]
        wait_until(lambda: sum(call.running() for call in calls) == 2, "two calls")
        assert [row["overQuota"] for row in site.json("demand")] == [2]
        (site.work / "gate").touch()


def test_preemption_spends_no_retry(make_site):
    site = make_site(cpus=1)
    ran, gate = site.work / "ran", site.work / "gate"
    with rota.Executor(preemptible=True, retries=0) as executor:
        call = executor.submit(lambda: (note(ran), await_file(gate)))
        wait_until(lambda: lines(ran), "the first try")
        site.rota("run", "--", "touch", gate)
        call.result()
    assert len(lines(ran)) == 2


def test_a_draining_node_gives_up_its_workers_between_calls(site):
    node = site.json("nodes")[0]["name"]
    site.add_agent("other", cpus=1)
    with rota.Executor(1, exclude_nodes=["other"]) as executor:
        first = executor.submit(await_file, site.work / "gate")
        second = executor.submit(int)
        wait_until(first.running, "the first call")
        site.rota("node", "drain", node)
        (site.work / "gate").touch()
        first.result()
        wait_until(lambda: not workers(site), "an empty node")
        assert not second.done()
        site.rota("node", "enable", node)


def test_a_lost_node_spends_no_retry(make_site):
    site = make_site(local_node=False, args=["--node-timeout", "1s"])
    doomed = site.add_agent("doomed", cpus=1)

    def hang_there():
        if os.environ["ROTA_NODE"] == "doomed":
            time.sleep(600)
        return os.environ["ROTA_NODE"]

    with rota.Executor(retries=0) as executor:
        call = executor.submit(hang_there)
        wait_until(call.running, "the first try")
        doomed.kill()
        site.add_agent("spare", cpus=1)
        assert call.result() == "spare"


@pytest.mark.parametrize("transport", ["socket", "tls"])
def test_an_executor_carries_on_through_restarts(make_site, transport):
    site = make_site(local_node=transport == "socket")
    if transport == "tls":
        site.add_agent("n1", cpus=2)
    ran, gate = site.work / "ran", site.work / "gate"
    with rota.Executor(**(site.tls() if transport == "tls" else {})) as executor:
        long = executor.submit(lambda: (note(ran), await_file(gate), "long")[-1])
        wait_until(long.running, "the long call")
        short = [executor.submit(abs, -n) for n in range(6000)]
        for done in (1000, 3000):
            short[done].result()
            site.restart_controller()
        assert [future.result() for future in short] == list(range(6000))
        site.kill_controller()
        gate.touch()
        site.start_controller()
        assert long.result() == "long"
    assert len(lines(ran)) == 1
    await_nothing_left(site)
    site.rota("replay", "verify", site.home)


def test_calls_fail_once_the_controller_stays_away(site):
    executor = rota.Executor(patience=0.2, cpus=99)
    call = executor.submit(int)
    site.kill_controller()
    assert isinstance(call.exception(30), rota.NoController)
    with pytest.raises(rota.NoController):
        executor.submit(int)


def test_a_pools_certificate_opens_nothing_else(make_site):
    site = make_site()
    with rota.Executor() as executor:
        bundle = site.work / "pool.pem"
        bundle.write_text(executor.submit(os.getenv, "ROTA_WORKER_CREDENTIAL").result())
        with pytest.raises(rota.NoController):
            rota.Executor(address=site.address, credential=bundle)
        with pytest.raises(rota.BadCredential):
            rota.Client(address=site.address, credential=bundle).status()
        assert "PRIVATE KEY" not in site.rota("events", "--json")
