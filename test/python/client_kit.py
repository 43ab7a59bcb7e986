"""What the client's tests share."""

import contextlib
import socket
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

from cluster import Site

FOR_EVER = ["sleep", "1000"]


def until_exists(gate: Path) -> str:
    """For a job's shell."""
    return f"until [ -e {gate} ]; do sleep 0.01; done"


def python(site: Site, script: str, *args: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script), *args],
        env=site.env,
        cwd=site.work,
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


class LossyHome:
    """A home whose socket leads to the site's controller, and can lose a call's reply."""

    def __init__(self, site: Site) -> None:
        self.path = site.root / "lossy"
        self.path.mkdir()
        self.losses = 0
        self._site = site
        self._marker: bytes | None = None
        self._listener = socket.create_server(str(self.path / "rota.sock"), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def lose_reply_to(self, marker: bytes) -> None:
        """Of the next request that has those bytes. Its connection is then cut."""
        self._marker = marker

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                controller = socket.socket(socket.AF_UNIX)
                controller.connect(str(self._site.home / "rota.sock"))
                ends = client, controller, threading.Event()
                threading.Thread(target=self._requests, args=ends, daemon=True).start()
                threading.Thread(target=self._replies, args=ends, daemon=True).start()

    def _requests(self, client, controller, doomed) -> None:
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 20):
                if self._marker and self._marker in data:
                    self._marker = None
                    doomed.set()
                controller.sendall(data)
            controller.shutdown(socket.SHUT_RDWR)

    def _replies(self, client, controller, doomed) -> None:
        with client, controller, contextlib.suppress(OSError):
            while (data := controller.recv(1 << 20)) and not doomed.is_set():
                client.sendall(data)
            self.losses += doomed.is_set()
            client.shutdown(socket.SHUT_RDWR)
