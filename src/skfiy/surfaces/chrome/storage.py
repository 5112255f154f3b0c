"""Small files that one process writes while another reads them."""

from pathlib import Path

from skfiy.host.home import private_opener

MAX_BYTES = 64_000


def read_small(path: Path) -> bytes:
    """Reading a pipe would never end."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a file")
    with path.open("rb") as file:
        return file.read(MAX_BYTES)


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """A reader finds the old content or the new, and never a part."""
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "wb", opener=private_opener) as file:
        file.write(content)
    draft.chmod(mode)
    draft.replace(path)
