"""The paths of the alpha programme's files, and functions that read them."""

from hashlib import file_digest
from pathlib import Path
from typing import TypeVar

import msgspec

from skfiy.host.storage import MAX_BYTES, load_json
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput
from tools.programme.model import Gate, Manifest

T = TypeVar("T")
ALPHA, DOGFOOD = Path(".skfiy-alpha"), Path(".skfiy-dogfood")
BUILD = DOGFOOD / "build"
MANIFEST, CHECKSUMS = "manifest.json", "SHA256SUMS"
GATE = Path(__file__).with_name("gate.toml")


def load_required(path: Path, kind: type[T], fix: str) -> T:
    if (found := load_json(path, kind)) is None:
        raise BadInput("missing_file", f"There is no {path}.", fix)
    return found


def read_manifest(path: Path) -> Manifest:
    return load_required(path, Manifest, "Run `scripts/alpha artifact`, or give --manifest FILE.")


def read_text(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        message = f"{path} is not a file of at most {MAX_BYTES:,} bytes."
        raise BadInput("bad_file", message, "Check that path.")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def read_gate(path: Path) -> Gate:
    try:
        gate = msgspec.toml.decode(read_text(path), type=Gate)
    except msgspec.DecodeError as error:
        fix = "Write it in UTF-8, like tools/programme/gate.toml."
        raise BadInput("bad_gate", f"{path} is not a valid gate: {error}.", fix) from error
    if gate.schema_version > SCHEMA_VERSION:
        raise BadInput("newer_format", f"{path} is from a newer skfiy.", "Update the checkout.")
    return gate


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
