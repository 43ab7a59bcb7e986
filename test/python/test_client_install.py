"""The package as users get it: in a new virtual environment, away from the checkout."""

import os
import subprocess
import sys

import pytest
from cluster import PACKAGE, REPOSITORY

STORY = """
import rota
job = rota.Client().submit(command="echo installed")
print(rota.__file__, *job.logs(follow=True), end="")
"""


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *words], check=True)


def build_wheel(folder):
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, PACKAGE)
    return next(folder.glob("rota-*.whl"))


@pytest.fixture
def python(site, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", site.work / "v"], check=True)
    return site.work / "v/bin/python"


def assert_works(python, site):
    printed = subprocess.check_output([python, "-c", STORY], cwd=site.work, text=True)
    assert printed.startswith(str(site.work / "v"))
    assert printed.endswith(" installed\n")


def test_a_wheel_has_the_schemas_and_the_types(site, python):
    wheel = build_wheel(site.work)
    pip("--python", python, "install", "--no-index", "--no-deps", wheel)
    # The dependencies are borrowed, so that this needs no registry.
    [packages] = (site.work / "v/lib").glob("python*/site-packages")
    borrowed = [path for path in sys.path if os.path.basename(path) == "site-packages"]
    (packages / "borrowed.pth").write_text("\n".join(borrowed))
    assert_works(python, site)

    (site.work / "use.py").write_text(
        "import rota\n"
        "job = rota.Client().submit(command='true')\n"
        "reveal_type(job.wait(timeout=1).ended_at)\n"
        "job.logs(folow=True)\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python, "use.py"]
    said = subprocess.run(mypy, cwd=site.work, capture_output=True, text=True).stdout
    assert '"datetime.datetime | None"' in said
    assert 'Unexpected keyword argument "folow"' in said
    assert "Found 1 error" in said


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [str(PACKAGE), f"git+{REPOSITORY.as_uri()}#subdirectory=rpc/python"],
    ids=["path", "git"],
)
def test_pip_installs_it_with_its_dependencies(site, python, source):
    pip("--python", python, "install", source)
    assert_works(python, site)
