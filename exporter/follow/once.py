"""Reads logs once, to their end: files, gzipped files, directories and standard input."""

import codecs
import glob
import gzip
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from msgspec import Struct

from exporter.errors import Failure
from exporter.follow.chunks import CHUNK_BYTES, Chunk
from exporter.follow.naming import group_rotations, oldest_first, source_of
from exporter.follow.open_file import DAMAGED_GZIP
from exporter.follow.piped import STDIN

_GZIP_MAGIC = b"\x1f\x8b"
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class Log(Struct):
    name: str
    source: str
    files: list[Path]  # oldest first; none for standard input
    size_bytes: int = 0  # on disk


def find_logs(arguments: Sequence[str]) -> list[Log]:
    with _failing("the input"):
        named = {it.absolute() for text in arguments if text != STDIN for it in _files(text)}
        by_directory = defaultdict(list)
        for path in {path.resolve(): path for path in sorted(named)}.values():
            by_directory[path.parent].append(path.name)
        files = {
            directory / live: [directory / name for name in rotations]
            for directory, names in by_directory.items()
            for live, rotations in group_rotations(names).items()
        }
        order = oldest_first({log: paths[-1].stat().st_mtime_ns for log, paths in files.items()})
        logs = [
            Log(str(log), source_of(log), files[log], sum(it.stat().st_size for it in files[log]))
            for log in order
        ]
    if STDIN in arguments:
        logs.append(Log(STDIN, "standard input", []))
    _shorten_sources(logs)
    return logs


def read_log(log: Log, advance: Callable[[int], None]) -> Iterator[Chunk]:
    """`advance` is told how many more bytes have been taken from disk."""
    paths: Sequence[Path | None] = log.files or (None,)
    for path in paths:
        with _failing(path or "standard input"), _open(path) as raw:
            written_ns = path.stat().st_mtime_ns if path else time.time_ns()
            packed = raw.peek(2).startswith(_GZIP_MAGIC)
            stream, told = gzip.GzipFile(fileobj=raw) if packed else raw, 0
            _refuse_foreign_text(stream.peek(CHUNK_BYTES), path or "standard input")
            while data := stream.read(CHUNK_BYTES):
                yield Chunk(log.name, log.source, written_ns, data)
                position = raw.tell() if raw.seekable() else told + len(data)
                advance(position - told)
                told = position
    yield Chunk(log.name, log.source, 0, b"")


def _refuse_foreign_text(head: bytes, subject: object) -> None:
    if head.startswith(_WIDE_MARKS):
        raise Failure(
            f"{subject} is in UTF-16 or UTF-32, as PowerShell's > writes it: convert it with "
            "iconv -f UTF-16 -t UTF-8"
        )
    # Elsewhere a lone CR may be a client's, in a URL, so it is never taken for a line's end.
    if head.count(b"\r") > 1 and b"\n" not in head.rstrip():
        raise Failure(f"{subject} has lines that end in CR alone: convert it with tr '\\r' '\\n'")


def _files(argument: str) -> Iterator[Path]:
    matches = [] if os.path.lexists(argument) else glob.glob(argument)  # noqa: PTH207
    for path in map(Path, matches or [argument]):
        path.stat()
        if not path.is_dir():
            yield path
            continue
        inside = [
            Path(directory, name)
            for directory, _, names in os.walk(path, onerror=_raise)
            for name in names
            if not name.endswith(".tmp") and not name.startswith(".")
        ]
        inside = [file for file in inside if file.is_file()]
        if not inside:
            raise Failure(f"{path} holds no files: give a kube-apiserver log, or its directory")
        yield from [file for file in inside if ".log" in file.name] or inside


def _shorten_sources(logs: list[Log]) -> None:
    """Where a path names an apiserver, keep what tells it from the others."""
    by_path = [log for log in logs if log.source.startswith("/")]
    if len({log.source for log in logs}) == 1 and (by_path or not logs[0].files):
        for log in logs:
            log.source = ""
    elif by_path:
        shared = os.path.commonpath([Path(log.source).parent for log in by_path])
        for log in by_path:
            log.source = str(Path(log.source).relative_to(shared))


def _open(path: Path | None) -> BufferedReader:
    return path.open("rb") if path else open(sys.stdin.fileno(), "rb", closefd=False)


def _raise(error: OSError) -> None:
    raise error


@contextmanager
def _failing(subject: object) -> Iterator[None]:
    try:
        yield
    except DAMAGED_GZIP as error:
        raise Failure(
            f"{subject} is a damaged gzip file ({error}): copy it again, or pipe in what zcat saves"
        ) from error
    except OSError as error:
        denied = isinstance(error, PermissionError)
        remedy = "run as a user who may read it" if denied else "check the path"
        raise Failure(
            f"cannot read {error.filename or subject}: {error.strerror}; {remedy}"
        ) from error
