"""The client in threads, event loops, forks and notebooks, at Ctrl-C and at exit."""

import asyncio
import gc
import inspect
import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from client_kit import FOR_EVER, python, until_exists
from cluster import wait_until
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

import rota
from rota.client._thread import rpc_thread


def test_threads_share_a_client(client):
    def story(number):
        job = client.submit(command=["echo", number], resources={"cpu": 0.1})
        return "".join(job.logs(follow=True))

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(story, range(64))) == [f"{number}\n" for number in range(64)]


def test_closing_fails_a_call_that_waits(client):
    lines = client.submit(command="echo up; sleep 1000").logs(follow=True)
    next(lines)
    client.close()
    with pytest.raises(rota.RotaError, match="closed"):
        next(lines)


def test_asyncio(site, capsys):
    gate = site.work / "gate"

    async def story():
        async with rota.AsyncClient() as client:
            job = {"command": until_exists(gate), "resources": {"cpu": 0}}
            jobs = await client.submit_many([job] * 3)
            # More than the controller would read at once, if waits did not count apart.
            waits = asyncio.gather(*(job.wait() for job in jobs * 100))
            await jobs[0].wait("running")
            assert (await jobs[0].exec("echo inside")).stdout == b"inside\n"
            gate.touch()
            assert {summary.state for summary in await waits} == {"finished"}
            ran = await client.run(command="echo hello")
            assert [line async for line in ran.logs()] == ["hello\n"]
            assert [event.type async for event in ran.events()][-1] == "JobEnded"

    asyncio.run(story())
    assert capsys.readouterr().out == "hello\n"


def test_cancelling_a_run_kills_its_job(site):
    client = rota.AsyncClient()

    async def story():
        running = asyncio.ensure_future(client.run(command=FOR_EVER))
        async for event in client.events(follow=True):
            if event.type == "AttemptStarted":
                running.cancel()
                return await client.job(event.job).wait("killed", timeout=30)

    assert asyncio.run(story()).state == "killed"
    assert asyncio.run(client.list()) == []


@pytest.mark.parametrize("name", ["Client", "Job", "Session"])
def test_both_clients_have_the_same_methods(name):
    def methods(of):
        public = (item for item in vars(of).items() if not item[0].startswith("_"))
        return {key: list(inspect.signature(method).parameters) for key, method in public}

    assert methods(getattr(rota, name)) == methods(getattr(rota, "Async" + name))


@pytest.mark.parametrize("call", ["job.wait()", "list(job.logs(follow=True))", "job.exec('yes')"])
def test_ctrl_c_interrupts_and_leaves_the_client_usable(site, call):
    script = python(
        site,
        f"""
        import os, rota, signal, threading
        job = rota.Client().submit(command="sleep 1000")
        job.wait("running")
        try:
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            {call}
        except KeyboardInterrupt:
            print(job.show().state)
        """,
    )
    assert script.communicate(timeout=60) == ("running\n", "")


def test_ctrl_c_kills_the_job_of_a_run(site, client):
    script = python(site, "import rota; rota.Client().run(command='echo up; sleep 1000')")
    assert script.stdout.readline() == "up\n"
    script.send_signal(signal.SIGINT)
    assert script.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
    assert client.job(1).wait("killed", timeout=30).state == "killed"


@pytest.mark.parametrize("tls", [False, True])
def test_a_busy_process_collects_garbage_and_exits_quietly(site, tls):
    script = python(
        site,
        """
        import atexit, gc, json, os, sys, threading
        atexit.register(lambda: print(local.status().pid))
        os.environ["PWD"] = "/"
        import rota
        where = json.loads(sys.argv[1])
        local, client = rota.Client(), rota.Client(**where)
        job = client.submit(command="while :; do echo line; sleep 0.001; done", attached=True)
        job.wait("running")
        lines = job.logs(follow=True)
        next(lines)
        threading.Thread(target=lambda: list(job.logs(follow=True)), daemon=True).start()
        for _ in range(10):
            cycle = [rota.Client(**where).job(job).session("cat")]
            cycle.append(cycle)
            for deed in (lambda: job.wait(timeout=0), lambda: client.job(99).show()):
                try:
                    deed()
                except (TimeoutError, rota.NotFound) as error:
                    cycle.append(error)
            gc.collect()
        """,
        json.dumps(site.tls() if tls else {}),
    )
    assert script.communicate(timeout=60) == (f"{site.controller_pid}\n", "")
    assert script.returncode == 0


def test_a_forked_child_uses_the_client_and_keeps_no_job_alive(site, client):
    script = python(
        site,
        """
        import gc, os, rota, sys
        client = rota.Client()
        job = client.submit(command="sleep 1000", attached=True)
        job.wait("running")
        if os.fork() == 0:
            print("child", job.show().state, flush=True)
            del job, client
            gc.collect()
            sys.exit()
        print("parent", os.wait()[1], job.show().state, flush=True)
        if os.fork() == 0:
            sys.stdin.read()
        """,
    )
    assert script.wait(60) == 0
    assert client.job(1).wait("killed", timeout=20).state == "killed"
    assert script.communicate(timeout=60) == ("child running\nparent 0 running\n", "")


@pytest.fixture
def kernel(site):
    spec = site.work / "kernels/here/kernel.json"
    spec.parent.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec.write_text(json.dumps({"argv": argv, "display_name": "here", "language": "python"}))
    manager = KernelManager(
        kernel_name="here",
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[str(spec.parents[1])]),
        transport="ipc",
        ip=str(site.work / "kernel"),
        connection_file=str(site.work / "kernel.json"),
    )
    manager.start_kernel(env=site.env, cwd=site.work)
    yield manager
    manager.shutdown_kernel(now=True)


def test_in_a_jupyter_kernel(kernel, client):
    notebook = kernel.client()
    notebook.start_channels()
    notebook.wait_for_ready(60)

    def cell(code, on_output=lambda: None):
        printed = []

        def show(message):
            if message["msg_type"] == "stream":
                printed.append(message["content"]["text"])
                on_output()

        reply = notebook.execute_interactive(code, output_hook=show, timeout=60)["content"]
        return reply.get("ename"), "".join(printed)

    try:
        assert cell("import rota; client = rota.Client()") == (None, "")
        assert cell("job = client.run(command='echo hello')") == (None, "hello\n")
        endless = "client.run(command='echo up; sleep 1000')"
        assert cell(endless, kernel.interrupt_kernel) == ("KeyboardInterrupt", "up\n")
        wait_until(lambda: not client.list(), "the end of the interrupted job")
        awaited = "print((await rota.AsyncClient().job(job).wait()).state, client.list())"
        assert cell(awaited) == (None, "finished []\n")
    finally:
        notebook.stop_channels()


@pytest.mark.parametrize("tls", [False, True])
def test_closed_clients_leave_no_descriptor_or_task(site, tls):
    def held():
        return len(os.listdir("/proc/self/fd")), len(rpc_thread()._tasks)

    where = site.tls() if tls else {}
    gc.collect()
    with rota.Client() as client:
        job = client.submit(command="echo up; sleep 1000")
        descriptors, tasks = held()
        for _ in range(20):
            with rota.Client(**where) as other:
                other.submit(command="true", attached=True)
                next(other.job(job).logs(follow=True))
        wait_until(lambda: held()[0] <= descriptors and held()[1] <= tasks, "their release")
