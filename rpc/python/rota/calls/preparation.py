"""A worker's side of its runtime environment."""

import fcntl
import importlib
import io
import os
import pickle
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from types import ModuleType


class Preparation:
    """Any failure ends the process, whose output the controller gives to the calls."""

    def __init__(self, payload: bytes) -> None:
        self._setup = pickle.loads(payload)
        os.environ.update(self._setup["env"])
        if self._setup["archive"] or self._setup["prepare"] or self._setup["python"]:
            self._enter(self._prepared_folder())
        del self._setup["archive"]
        own = [os.path.abspath(entry) for entry in self._setup["path"]]
        sys.path[:0] = own
        libraries = (sys.prefix + "/", sys.base_prefix + "/", str(Path(__file__).parents[1]) + "/")
        self._own = tuple(entry + "/" for entry in own)
        self._libraries = libraries
        self._load()

    def refresh(self) -> None:
        """For another executor: undoes what calls did to the process, and loads edited modules."""
        os.chdir(self._directory)
        for name in os.environ.keys() - self._variables.keys():
            del os.environ[name]
        os.environ.update(self._variables)
        own = {
            name: file
            for name, module in sys.modules.copy().items()
            if (file := self._file_of(module))
        }
        if any(map(self._has_changed, own.values())):
            for name in own:
                del sys.modules[name]
            self._load()
        importlib.invalidate_caches()

    def _has_changed(self, file: str) -> bool:
        # Not by mtime, which `mv` and `rsync` keep.
        return not os.path.exists(file) or os.path.getctime(file) > self._loaded_at

    def _file_of(self, module: ModuleType) -> str:
        # Not by attribute, which may import a lazy module.
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        is_own = isinstance(file, str) and file.endswith(".py") and file.startswith(self._own)
        return str(file) if is_own and not str(file).startswith(self._libraries) else ""

    def _load(self) -> None:
        self._loaded_at = time.time()
        if self._setup["hook"]:
            pickle.loads(self._setup["hook"])()
        self._directory, self._variables = os.getcwd(), dict(os.environ)

    def _prepared_folder(self) -> Path:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        # By node, since nodes that differ may share a home directory.
        folder: Path = cache / "rota/envs" / os.environ["ROTA_NODE"] / self._setup["digest"]
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ["ROTA_ENV_DIR"] = str(folder)
        done = folder / ".rota-prepared"
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                self._fill(folder)
                done.touch()
        return folder

    def _fill(self, folder: Path) -> None:
        archive = self._setup["archive"]
        if archive:
            with zipfile.ZipFile(io.BytesIO(archive)) as reader:
                for entry in reader.infolist():
                    os.chmod(reader.extract(entry, folder), entry.external_attr >> 16)
        if command := self._setup["prepare"]:
            code = subprocess.call(command, shell=True, cwd=folder if archive else None)
            if code != 0:
                sys.exit(f"the `prepare` command exited with code {code}")

    def _enter(self, folder: Path) -> None:
        if self._setup["archive"]:
            os.chdir(folder)
        python = os.path.abspath(folder / self._setup["python"])
        if self._setup["python"] and not os.environ.pop("ROTA_WORKER_PREPARED", ""):
            if not os.access(python, os.X_OK):
                sys.exit(f"there is no interpreter at {python}")
            again = {"ROTA_WORKER_PREPARED": "1", "PYTHONSAFEPATH": "1"}
            os.execve(python, [python, *sys.orig_argv[1:]], os.environ | again)
