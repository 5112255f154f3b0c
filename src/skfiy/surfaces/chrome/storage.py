"""Small files that one process writes while another reads them."""

from pathlib import Path

MAX_BYTES = 64_000


def read_small(path: Path) -> bytes:
    """Reading a pipe would never end."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a file")
    with path.open("rb") as file:
        return file.read(MAX_BYTES)
