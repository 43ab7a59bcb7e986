"""A job's output as bytes, as lines and on the screen."""

import codecs
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from rota import records

Stream = Literal["stdout", "stderr"]

# A program that never ends its line must not fill the reader's memory.
_LONGEST_LINE = 1 << 20


@dataclass(frozen=True)
class Output:
    """A piece of one attempt's stream. The last of each stream has no data."""

    pod: str
    task: int
    attempt: int
    stream: Stream
    data: bytes


class LogLine(str):
    """A line with its newline, if it had one, and with its source."""

    pod: str
    task: int
    attempt: int
    stream: Stream


class Lines:
    """Decodes each stream by itself, since a piece may end inside a character or a line."""

    def __init__(self) -> None:
        self._streams: dict[Output, tuple[codecs.IncrementalDecoder, str]] = {}

    def take(self, piece: Output, whole_lines: bool = True) -> Iterator[LogLine]:
        source = replace(piece, data=b"")
        fresh = codecs.getincrementaldecoder("utf-8")("replace"), ""
        decoder, begun = self._streams.pop(source, fresh)
        *ended, rest = (begun + decoder.decode(piece.data, final=not piece.data)).split("\n")
        texts = [text + "\n" for text in ended]
        if rest and not (whole_lines and piece.data and len(rest) < _LONGEST_LINE):
            texts.append(rest)
            rest = ""
        if piece.data:
            self._streams[source] = decoder, rest
        for text in texts:
            line = LogLine(text)
            line.pod, line.task = piece.pod, piece.task
            line.attempt, line.stream = piece.attempt, piece.stream
            yield line


class Printer:
    """Prints one pod's output as it comes, and that of several in lines with their source."""

    def __init__(self, spec: records.JobSpec) -> None:
        self._lines = Lines()
        self._tasks = spec.array is not None
        self._pods = spec.kind == "service" or sum(r.replicas for r in spec.roles.values()) > 1

    def print(self, piece: Output) -> None:
        label = " ".join([f"task {piece.task}"] * self._tasks + [piece.pod] * self._pods)
        stream = sys.stdout if piece.stream == "stdout" else sys.stderr
        for line in self._lines.take(piece, whole_lines=bool(label)):
            stream.write(f"[{label}] " + line.removesuffix("\n") + "\n" if label else line)
        stream.flush()
