"""Writes files atomically, and reads the small, versioned JSON files that skfiy stores."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp
from typing import BinaryIO, TypeVar

import msgspec

from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.errors import BadInput, disk_fault

T = TypeVar("T")
MAX_BYTES = 4 * 1024 * 1024


@contextmanager
def atomic_write(
    path: Path,
    *,
    mode: int | None = None,
    durable: bool = False,
    prepare: Callable[[Path], None] | None = None,
) -> Iterator[BinaryIO]:
    """Opens a temporary file that replaces `path` if the block ends without an error.

    Only its owner can read the file, unless `mode` says otherwise. A link at `path` is replaced,
    so resolve the path to write through one. With `durable`, the content is synced to disk before
    the rename. `prepare` is called with the finished temporary file, such as to set its ACL.
    """
    descriptor, temporary = mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, mode)
            if durable:
                os.fsync(descriptor)
        if prepare:
            prepare(Path(temporary))
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


class _SchemaVersion(Data):
    schema_version: int


def load_json(path: Path, kind: type[T]) -> T | None:
    """Reads a stored file and checks its version. Returns None if there is no such file."""
    try:
        if not path.exists():
            return None
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"It is not a file of at most {MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
        if msgspec.json.decode(text, type=_SchemaVersion).schema_version > SCHEMA_VERSION:
            raise BadInput("newer_format", f"{path} is from a newer skfiy.", "Upgrade skfiy.")
        return msgspec.json.decode(text, type=kind)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise disk_fault(error) from error
    except (ValueError, RecursionError) as error:
        fix = "Put back the file as skfiy wrote it."
        raise BadInput("bad_file", f"{path} cannot be read: {error}.", fix) from error


def write_json(path: Path, data: object, prepare: Callable[[Path], None] | None = None) -> None:
    """Writes indented JSON atomically. `prepare` gets the temporary file before the rename."""
    with atomic_write(path, prepare=prepare) as file:
        file.write(msgspec.json.format(msgspec.json.encode(data), indent=1) + b"\n")
