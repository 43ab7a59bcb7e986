import os
import sys
import time

import pytest
from calls_kit import lines, note
from cluster import REPOSITORY

import rota

OTHER_PYTHON = REPOSITORY / "build/programs/other-python/bin/python"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def run(function, **environment):
    with rota.Executor(runtime_env=rota.RuntimeEnv(**environment)) as executor:
        return executor.submit(function).result()


def test_has_variables_a_directory_and_a_hook(site, monkeypatch):
    monkeypatch.setenv("INHERITED", "yes")
    seen = run(
        lambda: (os.getcwd(), *map(os.getenv, ["INHERITED", "GIVEN", "HOOKED"])),
        env={"GIVEN": "a secret"},
        directory=site.work,
        setup=lambda: os.environ.update(HOOKED=os.environ["GIVEN"].upper()),
    )
    assert seen == (str(site.work), "yes", "a secret", "A SECRET")
    assert "a secret" not in site.rota("events", "--json")


def test_an_upload_is_prepared_once_a_node_for_each_content(make_site):
    site = make_site(local_node=False)
    for name in ("n1", "n2"):
        site.add_agent(name, cpus=2)
    project, prepared, met = site.work / "project", site.work / "prepared", site.work / "met"
    project.mkdir()

    def meet(_):
        import uploaded

        note(met)
        while len(lines(met)) % 4:
            time.sleep(0.01)
        return uploaded.VALUE, os.path.exists("made"), os.getcwd() != str(project)

    for value, preparations in ((1, 2), (1, 2), (2, 4)):
        (project / "uploaded.py").write_text(f"VALUE = {value}\n")
        environment = rota.RuntimeEnv(
            directory=project, upload=True, prepare=f"echo $ROTA_NODE >> {prepared}; touch made"
        )
        with rota.Executor(runtime_env=environment) as executor:
            assert set(executor.map(meet, range(4))) == {(value, True, True)}
        assert sorted(lines(prepared)) == sorted(["n1", "n2"] * (preparations // 2))


def test_an_interpreter_can_be_prepared(site):
    make = f"{sys.executable} -m venv --without-pip $ROTA_ENV_DIR/venv"
    path = ":".join(sys.path)
    where = run(
        lambda: sys.executable, prepare=make, python="venv/bin/python", env={"PYTHONPATH": path}
    )
    assert where.endswith("/venv/bin/python")
    assert where != sys.executable


def test_a_failed_set_up_fails_every_call_with_its_output(site):
    def hook():
        print("about to fail")
        raise RuntimeError("no licence")

    with rota.Executor(runtime_env=rota.RuntimeEnv(setup=hook)) as executor:
        for future in [executor.submit(int) for _ in range(20)]:
            with pytest.raises(
                rota.SetupFailed, match="(?s)about to fail.*RuntimeError: no licence"
            ):
                future.result()


@pytest.mark.parametrize(
    "environment, cause",
    [
        ({"prepare": "echo no such package; exit 7"}, "(?s)no such package.*code 7"),
        ({"setup": lambda: time.sleep(600), "timeout": 3}, "took over 3s"),
        ({"python": "/no/such/python"}, "could not start.*/no/such/python"),
        ({"directory": "/no/such/folder"}, "could not start.*/no/such/folder"),
    ],
)
def test_other_failures_name_their_cause(site, environment, cause):
    with pytest.raises(rota.SetupFailed, match=cause):
        run(int, **environment)


def test_another_version_of_python_is_named(site):
    if not OTHER_PYTHON.exists() and not os.environ.get("CI"):
        pytest.skip("`test/install-programs lab` installs another version of Python")
    ours = "{}.{}".format(*sys.version_info)
    with pytest.raises(rota.SetupFailed, match=f"is Python 3.10, and the client runs {ours}"):
        run(int, python=OTHER_PYTHON)


def test_too_large_an_upload_is_refused(site):
    (site.work / "weights").write_bytes(os.urandom(16 << 20))
    with pytest.raises(rota.Invalid, match="too large to upload.*weights"):
        run(int, directory=site.work, upload=True)


def test_a_prestarted_worker_sees_an_edited_module(make_site, monkeypatch):
    site = make_site(cpus=1)
    monkeypatch.syspath_prepend(site.work)
    seen = []
    for value in ("first", "the second"):
        (site.work / "edited.py").write_text(f"VALUE = {value!r}\n")
        os.utime(site.work / "edited.py", (0, 0))
        with rota.Executor() as executor:
            executor.prestart()
            seen.append(executor.submit(lambda: (__import__("edited").VALUE, os.getpid())).result())
    assert seen == [("first", seen[0][1]), ("the second", seen[0][1])]


def test_a_prestarted_worker_forgets_another_executors_directory_and_variables(make_site):
    make_site(cpus=1)
    with rota.Executor() as executor:
        executor.prestart()
        pid = executor.submit(
            lambda: (os.chdir("/"), os.environ.update(LEFT="1"), os.getpid())
        ).result()[-1]
    assert run(lambda: (os.getcwd(), os.getenv("LEFT"), os.getpid())) == (os.getcwd(), None, pid)


def test_a_user_has_few_prestarted_pools(make_site):
    make_site(cpus=0.5)
    with rota.Executor() as executor:
        views = [executor.options(runtime_env=rota.RuntimeEnv(env={"N": str(n)})) for n in range(9)]
        for view in views[:8]:
            view.prestart()
        with pytest.raises(rota.Unavailable, match="8 prestarted pools"):
            views[8].prestart()
