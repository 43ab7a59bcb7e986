import gc
import os
import socket
import threading
from functools import partial

import pytest
from calls_kit import await_file, await_nothing_left, client_process
from cluster import wait_until

import rota

COUNTER = """
class Counter:
    def __init__(self, count=0):
        self.count = count

    def add(self, amount=1):
        self.count += amount
        return self.count

    def die(self):
        import os

        print("last words")
        os._exit(9)
"""


@pytest.fixture
def counter():
    names = {"__name__": "__main__"}
    exec(COUNTER, names)
    return names["Counter"]


def test_is_called_in_order_and_ends_with_its_client(site, counter):
    with rota.Executor() as executor:
        actor = executor.actor(counter, 10)
        calls = [actor.add() for _ in range(500)]
        assert isinstance(actor.add("text").exception(), TypeError)
        assert isinstance(actor.absent().exception(), AttributeError)
        assert [call.result() for call in calls] == list(range(11, 511))
        assert actor.call("add", amount=0).result() == 510
        assert site.json("nodes")[0]["free"]["cpu"] == 1
    await_nothing_left(site)


def test_ends_with_a_killed_client_unless_it_is_detached(site):
    script = "executor.options(name='mortal').actor(list).append(1).result()"
    client = client_process(site, script)
    client.kill()
    client.communicate()
    await_nothing_left(site)


def test_a_detached_actor_outlives_its_creator_and_waits_for_a_large_node(site):
    script = COUNTER + "executor.options(cpus=123, name='big', detached=True).actor(Counter, 41)"
    creator = client_process(site, script)
    creator.kill()
    creator.communicate()
    site.restart_controller()
    assert [row["infeasible"] for row in site.json("demand")] == [1]

    site.add_agent("large", cpus=128)
    for expected in (42, 43):
        with rota.Executor() as executor:
            assert executor.find_actor("big").add().result() == expected
    with rota.Executor() as executor:
        with pytest.raises(rota.WrongState, match='an actor named "big" already'):
            executor.options(name="big").actor(list)
        executor.find_actor("big").kill()
        with pytest.raises(rota.NotFound, match='no actor named "big"'):
            executor.find_actor("big")
    await_nothing_left(site)


def test_another_user_finds_no_actor_of_mine(site):
    with rota.Executor() as mine, rota.Executor(**site.tls("someone")) as theirs:
        mine.options(name="private").actor(list)
        with pytest.raises(rota.NotFound):
            theirs.find_actor("private")
        with pytest.raises(rota.Invalid, match="needs a name"):
            mine.options(detached=True).actor(list)


def test_no_call_is_lost_or_repeated_by_a_restart(site, counter):
    with rota.Executor() as executor:
        actor = executor.actor(counter)
        calls = [actor.add() for _ in range(4000)]
        for done in (500, 1500, 2500):
            calls[done].result()
            site.restart_controller()
        assert [call.result() for call in calls] == list(range(1, 4001))


def test_its_death_fails_its_calls(site, counter):
    with rota.Executor() as executor:
        actor = executor.actor(counter)
        for call in (actor.die(), actor.add()):
            with pytest.raises(rota.ActorDied, match="(?s)exited with code 9.*last words"):
                call.result()
        assert isinstance(actor.add().exception(), rota.ActorDied)
        assert site.json("why", actor.job_id)["lastLines"] == ["last words"]


def test_a_failure_to_make_it_comes_back(site):
    with rota.Executor() as executor:
        actor = executor.actor(open, "/no/such/file")
        with pytest.raises(rota.ActorDied, match="FileNotFoundError"):
            actor.read().result()


def test_its_worker_exits_with_it(site):
    with rota.Executor() as executor:
        actor = executor.actor(lambda: __import__("os"))
        pid = actor.getpid().result()
        actor.kill()
        wait_until(lambda: not os.path.exists(f"/proc/{pid}"), "the worker's exit")


def test_a_result_that_is_repeated_answers_no_other_client(site):
    class Echo:
        def echo(self, text):
            return text

        def cut(self, gate):
            def hang_up():
                await_file(gate)
                line._channel.socket.shutdown(socket.SHUT_RDWR)

            line = next(each for each in gc.get_objects() if type(each).__name__ == "Line")
            threading.Thread(target=hang_up).start()
            line._connect = partial(after, gate.with_name("second"), line._connect)
            return "the first client's"

    def after(gate, connect):
        gate.with_name("away").touch()
        await_file(gate)
        return connect()

    with rota.Executor(name="maker") as maker, rota.Executor() as first, rota.Executor() as second:
        maker.actor(list)
        maker.options(name="echo").actor(Echo)
        first.find_actor("echo").cut(site.work / "first").result()
        (site.work / "first").touch()
        await_file(site.work / "away")
        call = second.find_actor("echo").echo("the second client's")
        wait_until(lambda: site.json("demand"), "the call to wait")
        (site.work / "second").touch()
        assert call.result() == "the second client's"
