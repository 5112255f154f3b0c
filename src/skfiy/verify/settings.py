"""The TOML files that people write for a verification."""

import re
import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

from skfiy.model.errors import BadInput

T = TypeVar("T")
MAX_BYTES = 256 * 1024


def read_settings(path: Path, kind: type[T]) -> T:
    fix = "docs/verify.md describes the file."
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            message = f"{path} is not a file of at most {MAX_BYTES:,} bytes."
            raise BadInput("bad_config", message, "Check the path.")
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), kind)
    except UnicodeDecodeError as error:
        raise BadInput("bad_config", f"{path} is not UTF-8.", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        # A pattern would tell its reader nothing.
        cause = re.sub(r" matching regex .*'", " in its usual form", str(error).replace("`$.", "`"))
        raise BadInput("bad_config", f"{path}: {cause}.", fix) from error
