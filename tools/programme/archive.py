"""Packs and safely unpacks an alpha's archive, which may contain only files, folders and links."""

import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from skfiy.host.storage import atomic_write
from skfiy.model.errors import Refused
from tools.programme.store import checksum

BUILD_ENTRIES = ("skfiy", "skfiy-runtime", "skfiy.app")
MAX_BYTES, MAX_MEMBERS = 2 * 1024**3, 100_000


def pack(build: Path, archive: Path) -> None:
    with (
        atomic_write(archive) as file,
        tarfile.open("", "w:gz", fileobj=file, compresslevel=6) as tar,
    ):
        for path in _contents(build):
            # Unlike `tar.add`, this records no user name and no hard links.
            member, stat = tarfile.TarInfo(path.relative_to(build).as_posix()), path.lstat()
            member.mtime = int(stat.st_mtime)
            member.mode = 0o755 if stat.st_mode & 0o100 else 0o644
            if path.is_symlink():
                _check_link(path, build)
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
                tar.addfile(member)
            elif path.is_dir():
                member.type = tarfile.DIRTYPE
                tar.addfile(member)
            else:
                member.size = stat.st_size
                with path.open("rb") as content:
                    tar.addfile(member, content)


def unpack(archive: Path, build: Path) -> None:
    """Replace `build` with the archive's contents, only if the whole archive is safe."""
    with TemporaryDirectory(dir=build.parent, prefix=".unpacking-") as folder:
        staging = Path(folder, "build")
        staging.mkdir()
        try:
            with tarfile.open(archive, "r:gz") as tar:
                _extract(tar, staging)
        except (tarfile.TarError, EOFError, zlib.error, ValueError) as error:
            raise _unsafe(f"The archive cannot be read: {error}.") from error
        if build.exists():
            shutil.rmtree(build)
        staging.rename(build)


def contents_checksum(build: Path) -> str:
    """Hash a build's files, ignoring those that Python and Finder add while it is in use."""
    lines = [
        f"{path.relative_to(build)}\0{os.readlink(path) if path.is_symlink() else checksum(path)}"
        for path in _contents(build)
        if (path.is_symlink() or path.is_file())
        and not {"__pycache__", ".DS_Store"} & {*path.parts}
    ]
    return sha256(os.fsencode("\0".join(lines))).hexdigest()


def _contents(build: Path) -> Iterator[Path]:
    for part in (build / name for name in BUILD_ENTRIES):
        if os.path.lexists(part):
            yield part
        if part.is_dir() and not part.is_symlink():
            yield from sorted(part.rglob("*"))


def _extract(tar: tarfile.TarFile, build: Path) -> None:
    size, links = 0, []
    for count, member in enumerate(tar, 1):
        size += member.size
        if size > MAX_BYTES or count > MAX_MEMBERS:
            raise _unsafe(f"The archive holds over {MAX_BYTES:,} bytes or {MAX_MEMBERS:,} files.")
        parts = PurePosixPath(member.name).parts
        if not parts or parts[0] not in BUILD_ENTRIES or ".." in parts:
            raise _unsafe(f"The archive holds {member.name!r}, which is not part of a build.")
        path = build.joinpath(*parts)
        if any(build.joinpath(*parts[: end + 1]).is_symlink() for end in range(len(parts))):
            raise _unsafe(f"The archive would write {member.name!r} through a link.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.isdir():
            path.mkdir(exist_ok=True)
        elif member.issym():
            path.symlink_to(member.linkname)
            links.append(path)
        elif member.isreg() and (content := tar.extractfile(member)):
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
        else:
            raise _unsafe(f"{member.name!r} in the archive is not a file, folder or symlink.")
    # Links are checked last, because a later link can change where an earlier one leads.
    for link in links:
        _check_link(link, build)


def _check_link(link: Path, build: Path) -> None:
    inside = Path(os.path.realpath(link)).is_relative_to(build.resolve())
    if link.readlink().is_absolute() or not (inside and link.exists()):
        raise _unsafe(f"The link {str(link.relative_to(build))!r} leads to nothing in the build.")


def _unsafe(message: str) -> Refused:
    return Refused("unsafe_archive", message, "Do not use this build: it must be made again.")
