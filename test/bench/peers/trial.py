"""One measurement of one peer, on a new cluster in a sandbox of its own."""

import dataclasses
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from . import sandbox
from .harness import HOME, Peer, PeerError
from .measure import MEASUREMENTS
from .peer_floor import Floor
from .peer_nomad import Nomad
from .peer_ray import Ray
from .peer_rota import Rota
from .peer_slurm import Slurm

PEERS: dict[str, type[Peer]] = {kind.name: kind for kind in (Rota, Slurm, Nomad, Ray, Floor)}
LIMIT_SECONDS = 240


def take(name: str, measurement: str, shrink: int) -> list[dict[str, Any]]:
    """Returns figures, the peer's version and errors. Keeps the logs only if there is an error."""
    directory = Path(tempfile.mkdtemp(prefix="r", dir=HOME))
    directory.chmod(0o755)
    command = [*sandbox.COMMAND, sys.executable, "-m", __name__]
    command += [name, measurement, str(shrink), str(directory)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as inner:
        try:
            output, _ = inner.communicate(timeout=LIMIT_SECONDS)
            failure = f"exited {inner.returncode}" if inner.returncode else None
        except subprocess.TimeoutExpired:
            inner.kill()
            output, _ = inner.communicate()
            failure = f"stopped after {LIMIT_SECONDS} s"
        finally:
            inner.kill()
    records = [json.loads(line) for line in output.splitlines()]
    if failure:
        records.append({"error": failure})
    if any("error" in record for record in records):
        records[-1]["error"] += f" (logs in {directory})"
    else:
        shutil.rmtree(directory)
    return records


def inside(name: str, measurement: str, shrink: int, directory: Path) -> None:
    def tell(**record: object) -> None:
        print(json.dumps(record), flush=True)

    sandbox.prepare(directory)
    peer = PEERS[name](directory)
    try:
        peer.start()
        for figure in MEASUREMENTS[measurement](peer, shrink):
            tell(**dataclasses.asdict(figure))
        tell(version=peer.version())
    except (PeerError, FileNotFoundError) as error:
        tell(error=str(error))
    finally:
        peer.stop()
    if attempts := sandbox.outward_attempts():
        tell(error=f"{attempts} blocked attempts to reach beyond loopback")


if __name__ == "__main__":
    inside(sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
