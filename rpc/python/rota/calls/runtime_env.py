"""Where and how an executor's workers run."""

import hashlib
import io
import os
import pickle
import re
import site
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rota.calls.payloads import MAX_PAYLOAD, pack, within_limit
from rota.errors import Invalid

# These differ between two terminals or notebooks, which would then share no workers.
_VOLATILE = re.compile(
    rb"_|SHLVL|(OLD)?PWD|COLUMNS|LINES|DISPLAY|WINDOWID|STY|GPG_TTY|MPLBACKEND|PYTEST_CURRENT_TEST"
    rb"|(SSH_|TERM|TMUX|XDG_SESSION_|JPY_|VSCODE_|GNOME_TERMINAL_|KITTY_|KONSOLE_|ROTA_WORKER_).*"
)
_NOT_UPLOADED = {".git", "__pycache__", ".ipynb_checkpoints", ".mypy_cache", "node_modules"}
_MOST_UNPACKED = 256 << 20
_DAY = 86_400

# Any Python can run it, so that another version is named even if it lacks this package.
_BOOT = (
    "import sys; v = '%d.%d' % sys.version_info[:2]; v == '{0}' or sys.exit("
    "'%s is Python %s, and the client runs {0}: pickled code needs the same version'"
    " % (sys.executable, v)); import rota.calls.worker as w; w.main()"
)


@dataclass(frozen=True, kw_only=True)
class RuntimeEnv:
    """One user's equal environments share their workers."""

    env: Mapping[str, str] = field(default_factory=dict)
    """Variables, over the client's."""

    directory: str | os.PathLike[str] = "."
    """Where calls run. Each node must have it, unless it is uploaded."""

    upload: bool = False
    """Sends the directory along, and unpacks it once on each node."""

    prepare: str = ""
    """A shell command that runs once on each node. $ROTA_ENV_DIR is for what it makes."""

    python: str | os.PathLike[str] = ""
    """The interpreter: by default the client's. A relative path is within $ROTA_ENV_DIR."""

    setup: Callable[[], object] | None = None
    """Runs once in each worker, before its first call."""

    timeout: float = 600
    """Seconds, for all that a worker does before it is ready."""

    def __post_init__(self) -> None:
        check_seconds("timeout", self.timeout)
        if not (self.setup is None or callable(self.setup)):
            raise TypeError("setup must be a function; a shell command goes in `prepare`")


def check_seconds(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 <= value <= _DAY):
        raise Invalid(f"{name} must be a number of seconds, up to {_DAY}")


def pool_request(environment: RuntimeEnv) -> dict[str, Any]:
    """A PoolRequest."""
    directory = Path(environment.directory).expanduser().resolve()
    python = os.fspath(environment.python)
    is_prepared = "/" in python and not os.path.isabs(python)
    variables = _checked(environment.env)
    archive = _zipped(directory) if environment.upload else b""
    recipe = (archive or os.fsencode(directory), environment.prepare, sorted(variables.items()))
    setup = {
        "archive": archive,
        "prepare": environment.prepare,
        "digest": hashlib.sha256(pickle.dumps((recipe, sys.executable))).hexdigest()[:32],
        "python": python if is_prepared else "",
        "env": sorted(variables.items()),
        "path": _own_path(directory if archive else None),
        "hook": pack(environment.setup, "the set-up hook", repeatably=True)
        if environment.setup
        else b"",
    }
    inherited = {b"OMP_NUM_THREADS": b"1"}
    inherited |= {name: v for name, v in os.environb.items() if not _VOLATILE.fullmatch(name)}
    inherited |= {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}
    # The directory's own modules must not stand in for those that start the worker.
    inherited[b"PYTHONSAFEPATH"] = b"1"
    boot = _BOOT.format("{}.{}".format(*sys.version_info))
    return {
        "command": [python if python and not is_prepared else sys.executable, "-uc", boot],
        "directory": b"/" if archive else os.fsencode(directory),
        "inherited": {
            "env": [{"name": name, "value": value} for name, value in sorted(inherited.items())],
            "umask": _umask(),
        },
        "setup": within_limit(pickle.dumps(setup), "the runtime environment"),
        "setupTimeout": round(environment.timeout * 1e6),
    }


def _checked(variables: Mapping[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not (isinstance(name, str) and isinstance(value, str)):
            raise Invalid(f"the variable {name!r} and its value must be strings")
        if name == "CUDA_VISIBLE_DEVICES":
            raise Invalid("Rota sets CUDA_VISIBLE_DEVICES", "Ask for devices with `gpus`.")
    return dict(variables)


def _umask() -> int:
    # os.umask can only read it by changing it, under other threads.
    status = Path("/proc/self/status").read_bytes()
    return int(status.partition(b"Umask:")[2].split()[0], 8)


def _own_path(uploaded: Path | None) -> list[str]:
    """The part of sys.path that is no library's. What is uploaded becomes relative."""
    libraries = [Path(each).resolve() for each in (sys.prefix, sys.base_prefix)]
    libraries = [each / sys.platlibdir for each in libraries] + [each / "lib" for each in libraries]
    libraries.append(Path(site.getuserbase()).resolve() / "lib")
    entries = ["."] if uploaded else []
    for entry in (Path(each).resolve() for each in sys.path):
        if not any(map(entry.is_relative_to, libraries)):
            within = uploaded and entry.is_relative_to(uploaded)
            entries.append(str(entry.relative_to(uploaded) if uploaded and within else entry))
    return list(dict.fromkeys(entries))


def _files_in(directory: Path) -> Iterator[Path]:
    for path in sorted(directory.iterdir()):
        if path.name in _NOT_UPLOADED:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink() and not (path / "pyvenv.cfg").exists():
            yield from _files_in(path)


def _zipped(directory: Path) -> bytes:
    """The same files give the same bytes, whenever they were written."""
    archive = io.BytesIO()
    unpacked = 0
    try:
        with zipfile.ZipFile(archive, "w") as writer:
            for path in _files_in(directory):
                status = path.stat()
                unpacked += status.st_size
                if unpacked <= _MOST_UNPACKED:
                    entry = zipfile.ZipInfo(str(path.relative_to(directory)))
                    entry.external_attr = (status.st_mode & 0o777) << 16
                    writer.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
                if unpacked > _MOST_UNPACKED or archive.tell() > MAX_PAYLOAD - (1 << 20):
                    raise Invalid(
                        f"{directory} is too large to upload, by the time of {path.name}",
                        "The limit is 15 MiB zipped, and 256 MiB unpacked.",
                    )
    except (OSError, UnicodeError) as error:
        raise Invalid(f"cannot upload {directory}: {error}") from None
    return archive.getvalue()
