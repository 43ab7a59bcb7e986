"""The repository's Cap'n Proto schemas, as pycapnp modules."""

import os
import threading
from typing import Any

_ROOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "schemas")
_loaded: dict[str, Any] = {}
_lock = threading.Lock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def load(name: str, folder: str = "rpc") -> Any:
    """Parses FOLDER/schema/NAME.capnp, once."""
    path = f"{_ROOT}/{folder}/schema/{name}.capnp"
    if path not in _loaded:
        import capnp

        with _lock:
            if path not in _loaded:
                _loaded[path] = _parse(capnp, path)
    return _loaded[path]


def _parse(capnp: Any, path: str) -> Any:
    # KJ warns on stderr if PWD is stale, as it is after any chdir. os.environ keeps its copy.
    os.unsetenv("PWD")
    try:
        return capnp.load(path, imports=[_ROOT, os.path.dirname(capnp.__path__[0])])
    finally:
        if "PWD" in os.environ:
            os.putenv("PWD", os.environ["PWD"])
