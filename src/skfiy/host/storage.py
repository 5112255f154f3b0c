"""Reading the small JSON files that skfiy keeps, each of which carries its version."""

from pathlib import Path
from typing import TypeVar

import msgspec

from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.errors import BadInput, disk_fault

T = TypeVar("T")
MAX_BYTES = 4 * 1024 * 1024


class _Versioned(Data):
    schema_version: int


def load_json(path: Path, kind: type[T]) -> T | None:
    """None if there is no such file."""
    try:
        if not path.exists():
            return None
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"It is not a file of at most {MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
        if msgspec.json.decode(text, type=_Versioned).schema_version > SCHEMA_VERSION:
            raise BadInput("newer_format", f"{path} is from a newer skfiy.", "Upgrade skfiy.")
        return msgspec.json.decode(text, type=kind)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise disk_fault(error) from error
    except (ValueError, RecursionError) as error:
        fix = "Put back the file as skfiy wrote it."
        raise BadInput("bad_file", f"{path} cannot be read: {error}.", fix) from error
