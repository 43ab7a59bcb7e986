import asyncio
import concurrent.futures as futures
import os
import signal
import sys
import threading

import pytest
from calls_kit import await_file, await_nothing_left, event_types, lines, note, workers
from cluster import wait_until

import rota


@pytest.fixture
def executor(site):
    executor = rota.Executor()
    yield executor
    executor.shutdown(wait=False, cancel_futures=True)


def test_runs_functions_lambdas_and_closures(site, executor):
    offset = 5
    assert executor.submit(pow, 2, 10).result() == 1024
    assert executor.submit(lambda x, by: x * by + offset, 2, by=3).result() == 11
    assert executor.submit(lambda: sys.executable).result() == sys.executable
    assert executor.submit(os.getcwd).result() == os.getcwd()
    assert executor.submit(os.getpid).result() != os.getpid()
    executor.shutdown()
    await_nothing_left(site)
    assert {job["state"] for job in site.json("list", "--all")} == {"finished"}
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(int)


@pytest.mark.parametrize("chunksize", [1, 7])
def test_map_keeps_the_order(executor, chunksize):
    results = executor.map(lambda a, b: a * b, range(100), range(50), chunksize=chunksize)
    assert list(results) == [n * n for n in range(50)]


def test_map_gives_up_the_rest_at_its_timeout(site, executor):
    results = executor.options(resources={"absent": 1}).map(abs, range(100), timeout=0.05)
    with pytest.raises(TimeoutError):
        next(results)
    executor.shutdown()
    await_nothing_left(site)


def test_works_with_as_completed_threads_and_asyncio(executor):
    def many(first):
        made = [executor.submit(abs, -n) for n in range(first, first + 200)]
        return sum(future.result() for future in futures.as_completed(made))

    async def from_a_loop():
        return await asyncio.get_running_loop().run_in_executor(executor, divmod, 7, 2)

    with futures.ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(many, range(0, 800, 200))) == sum(range(800))
    assert asyncio.run(from_a_loop()) == (3, 1)


def test_an_exception_comes_back_with_its_traceback(executor):
    def divide(n):
        return n / 0

    with pytest.raises(ZeroDivisionError) as raised:
        executor.submit(divide, 1).result()
    assert "return n / 0" in str(raised.value.__cause__)
    assert isinstance(executor.submit(sys.exit, 3).exception(), SystemExit)


def test_an_exception_that_cannot_be_pickled_is_named(executor):
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def fail():
        raise Odd(1, 2)

    with pytest.raises(rota.CallError, match="Odd: 1 and 2"):
        executor.submit(fail).result()


def test_payloads_that_cannot_travel_name_the_cause(executor):
    with pytest.raises(rota.PayloadError, match="argument 2 cannot be pickled.*lock"):
        executor.submit(max, 1, threading.Lock())
    with pytest.raises(rota.PayloadError, match="the call takes .* the limit is 16 MiB"):
        executor.submit(len, bytes(17 << 20))
    with pytest.raises(rota.PayloadError, match="the result takes .* the limit is 16 MiB"):
        executor.submit(bytes, 17 << 20).result()
    with pytest.raises(rota.PayloadError, match="the result cannot be pickled"):
        executor.submit(lambda: threading.Lock()).result()
    assert executor.submit(bytes.upper, b"a" * (15 << 20)).result() == b"A" * (15 << 20)


def test_bad_options_are_refused(executor):
    with pytest.raises(TypeError, match="no option 'gpu'"):
        executor.options(gpu=1)
    with pytest.raises(rota.Invalid, match="resources.memory"):
        executor.options(memory="lots").submit(int)
    with pytest.raises(rota.Invalid, match="idle_timeout must be a number of seconds"):
        executor.options(idle_timeout="1m")
    with pytest.raises(TypeError, match="setup must be a function"):
        rota.RuntimeEnv(setup="import torch")
    with pytest.raises(rota.NotFound, match='no queue "other"'):
        executor.options(queue="other").submit(int)


def test_a_call_whose_worker_dies_is_retried_up_to_the_limit(site, executor):
    def die(path, times):
        note(path)
        if len(lines(path)) <= times:
            os.kill(os.getpid(), signal.SIGKILL)
        return len(lines(path))

    assert executor.submit(die, site.work / "a", 3).result() == 4
    with pytest.raises(rota.WorkerDied, match="each of 2 tries.*SIGKILL"):
        executor.options(retries=1).submit(die, site.work / "b", 9).result()
    assert len(lines(site.work / "b")) == 2


def test_only_a_call_that_has_not_begun_is_cancelled(site):
    gate, ran = site.work / "gate", site.work / "ran"
    with rota.Executor(1) as executor:
        first = executor.submit(lambda: (note(ran, "first"), await_file(gate)))
        second, third = executor.submit(note, ran, "second"), executor.submit(note, ran, "third")
        wait_until(lambda: lines(ran), "the first call")
        assert not first.cancel()
        assert second.cancel()
        wait_until(first.running, "word that it runs")
        gate.touch()
        third.result()
    assert lines(ran) == ["first", "third"]


def test_a_callback_may_cancel_and_submit(site, executor):
    never = executor.options(resources={"absent": 1}).submit(int)
    later = futures.Future()
    first = executor.submit(await_file, site.work / "gate")
    first.add_done_callback(
        lambda _: later.set_result((never.cancel(), executor.options(cpus=2).submit(abs, -3)))
    )
    (site.work / "gate").touch()
    cancelled, third = later.result(30)
    assert cancelled
    assert third.result() == 3


def test_a_callback_that_exits_ends_no_other_call(site, executor):
    first = executor.submit(await_file, site.work / "gate")
    first.add_done_callback(sys.exit)
    (site.work / "gate").touch()
    first.result()
    assert executor.submit(abs, -1).result() == 1


def test_submit_blocks_while_too_much_has_no_result(site, executor):
    waiting = executor.options(resources={"late": 1})
    made = []
    submitter = threading.Thread(
        target=lambda: made.extend(waiting.submit(len, bytes(8 << 20)) for _ in range(30)),
        daemon=True,
    )
    submitter.start()
    wait_until(lambda: [row["calls"] for row in site.json("demand")] == [7], "a full window")
    assert submitter.is_alive()
    site.add_agent("late", cpus=1, args=["--resource", "late=1"])
    submitter.join()
    assert [future.result() for future in made] == [8 << 20] * 30


def test_calls_are_not_logged_and_an_idle_worker_holds_nothing(site, executor):
    assert sum(executor.map(abs, range(5000))) == sum(range(5000))
    wait_until(lambda: site.json("nodes")[0]["free"]["cpu"] == 2, "the end of the bookings")
    assert 1 <= len(workers(site)) <= 2
    assert len(event_types(site)) < 200


def test_output_is_in_the_logs(site, executor):
    executor.submit(print, "from a call").result()
    wait_until(lambda: "from a call" in site.rota("logs", executor.job_id), "its output")


def test_a_killed_job_fails_its_calls(site, executor):
    running = executor.submit(await_file, site.work / "never")
    wait_until(running.running, "the call")
    site.rota("kill", executor.job_id)
    with pytest.raises(rota.CallError, match="killed by"):
        running.result()
    assert executor.submit(abs, -1).result() == 1


def test_there_is_no_controller(tmp_path):
    with pytest.raises(rota.NoController, match="no controller is running"):
        rota.Executor(home=tmp_path)
