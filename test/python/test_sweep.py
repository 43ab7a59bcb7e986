"""deploy/examples/sweep, as its README runs it."""

import os
import re
import subprocess

import pytest
from cluster import PROGRAMS, REPOSITORY, adopt_orphans, descendants, end_descendants

TRIAL = r"rate (\S+), batch (\d+): ([\d.]+)% on (\w+)$"


@pytest.fixture
def no_process_outlasts_it():
    adopt_orphans()
    earlier = set(descendants())
    yield
    end_descendants(spared=earlier)


@pytest.mark.slow
@pytest.mark.skipif(
    not os.path.exists("/usr/bin/torchrun"), reason="needs `deploy/install-packages example`"
)
@pytest.mark.usefixtures("no_process_outlasts_it")
def test_the_sweep_runs_on_both_agents_and_prints_the_best(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("sweep")
    done = subprocess.run(
        [REPOSITORY / "deploy/examples/sweep/run", PROGRAMS],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    trials = re.findall(f"^{TRIAL}", done.stdout, re.MULTILINE)
    assert len(trials) == len({(rate, batch) for rate, batch, _, _ in trials}) == 12
    assert {node for *_, node in trials} == {"n1", "n2"}
    [best] = re.findall(f"^Best: {TRIAL}", done.stdout, re.MULTILINE)
    assert best in trials
    assert float(best[2]) == max(float(accuracy) for _, _, accuracy, _ in trials) > 90
    assert "12/12" in done.stderr
    assert list(scratch.iterdir()) == []
