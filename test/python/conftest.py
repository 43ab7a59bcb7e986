import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pytest
from cluster import Site, adopt_orphans, descendants, end_descendants

import rota


@pytest.fixture(autouse=True, scope="session")
def interruptible() -> None:
    """A suite that is started in the background ignores Ctrl-C, and so would its children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_other_controller(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    for name in [name for name in os.environ if name.startswith("ROTA_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ROTA_HOME", str(tmp_path / "no-home"))


@pytest.fixture
def make_site(monkeypatch: pytest.MonkeyPatch) -> Iterator[Callable[..., Site]]:
    """Starts controllers, and makes the latest the default. Ends all that the test has started."""
    adopt_orphans()
    earlier = set(descendants())
    sites: list[Site] = []

    def make(
        cpus: int = 2,
        gpus: int = 0,
        config: str | None = None,
        local_node: bool = True,
        args: Sequence[object] = (),
    ) -> Site:
        # Short, for the sake of socket paths.
        root = Path(tempfile.mkdtemp(prefix="rota-py-")).resolve()
        root.chmod(0o755)
        node = ["--cpus", cpus, "--gpus", gpus, "--address", "127.0.0.1"]
        site = Site(root, [*(node if local_node else ["--no-local-node"]), *args], config)
        sites.append(site)
        site.start_controller()
        monkeypatch.setenv("ROTA_HOME", site.env["ROTA_HOME"])
        monkeypatch.setenv("PYTHONPATH", site.env["PYTHONPATH"])
        return site

    yield make
    for site in sites:
        for daemon in site.daemons:
            daemon.kill()
            print(f"--- {daemon.log.name}\n{daemon.messages()[-4000:]}")
    end_descendants(spared=earlier)
    for site in sites:
        shutil.rmtree(site.root)


@pytest.fixture
def site(make_site: Callable[..., Site]) -> Site:
    return make_site()


@pytest.fixture
def client(site: Site) -> Iterator["rota.Client"]:
    with rota.Client() as connected:
        yield connected
