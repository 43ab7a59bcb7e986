"""Copies a running controller's store into a folder, as `rota backup` does."""

import asyncio
import os
import tempfile
from pathlib import Path

from rota import records
from rota.client._link import Link
from rota.errors import Invalid, RotaError


async def back_up(link: Link, folder: Path) -> records.BackupReply:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Invalid(
            f"{folder} exists, and is not an empty directory",
            "Each backup takes a directory of its own.",
        )
    files, opened = await link.open("backup", {})
    reply: records.BackupReply = opened
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # It has another name until it is whole and synced, so that no part passes for a backup.
        with tempfile.TemporaryDirectory(prefix="unfinished-", dir=folder) as unfinished:
            while (piece := await files.call("read")).path:
                await asyncio.to_thread(_append, Path(unfinished), piece)
            await asyncio.to_thread(_publish, Path(unfinished), folder)
    finally:
        files.release()
    return reply


def _append(unfinished: Path, piece: records.BackupPiece) -> None:
    name = Path(piece.path)
    if name.is_absolute() or ".." in name.parts:
        raise RotaError("the controller has sent a file that is outside the backup")
    (unfinished / name).parent.mkdir(0o700, parents=True, exist_ok=True)
    with (unfinished / name).open("ab") as file:
        file.write(piece.bytes)


def _publish(unfinished: Path, folder: Path) -> None:
    for path in unfinished.rglob("*"):
        _sync(path)
    for path in sorted(unfinished.iterdir(), key=lambda path: path.name == "store"):
        path.rename(folder / path.name)
    _sync(folder)
    _sync(folder / "..")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
