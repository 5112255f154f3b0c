"""Stores a run's downloads in its folder, unless they contain a credential."""

import asyncio
import re
import shutil
from hashlib import sha256
from pathlib import Path

from skfiy.core.journal import RedactingJournal
from skfiy.host.home import private_opener
from skfiy.model.entries import AnyEntry, StepEntry
from skfiy.model.steps import Change, Download

FOLDER = "downloads"
CHUNK, OVERLAP = 1 << 22, 1 << 14
MAX_NAME = 60


class DownloadStore:
    def __init__(self, directory: Path, journal: RedactingJournal, copies: bool) -> None:
        """With `copies`, files are copied and not moved, because they belong to the user."""
        self._folder, self._journal, self._copies = directory / FOLDER, journal, copies
        self._kept: set[Path] = set()
        self._known_then: dict[str, int] = {}
        """For each file in the folder, how many secrets were known when it was searched."""

    async def keep(self, downloads: list[tuple[str, Path]]) -> list[Change]:
        """Stores the files that are new, and returns a change for each."""
        changes = []
        for name, source in downloads:
            if source not in self._kept:
                self._kept.add(source)
                safe = re.sub(r"[^\w.-]+", "_", self._journal.redact(name))[-MAX_NAME:]
                place = self._folder / f"{len(self._kept)}-{safe}"
                known = len(self._journal.secrets)
                download = await asyncio.to_thread(self._move, source, place)
                if download.path:
                    self._known_then[download.path] = known
                changes.append(Change("download", text=name, download=download))
        return changes

    async def remove_revealing(self) -> None:
        """Removes the files that contain a secret which the run learned after storing them."""
        gone = set()
        for name, known in self._known_then.items():
            is_due = known != len(self._journal.secrets) and Path(name).is_file()
            if is_due and (await asyncio.to_thread(self._search, Path(name)))[0]:
                Path(name).unlink()
                gone.add(name)

        def withdraw(entry: AnyEntry) -> AnyEntry:
            for change in entry.answer.changes if isinstance(entry, StepEntry) else ():
                if change.download and change.download.path in gone:
                    change.download = Download(None, change.download.size, "")
            return entry

        if gone:
            self._journal.amend(withdraw)

    def _search(self, path: Path) -> tuple[bool, str]:
        """Returns whether the file contains a secret, and its hash."""
        hash, tail, is_secret = sha256(), b"", False
        with path.open("rb") as file:
            while chunk := file.read(CHUNK):
                hash.update(chunk)
                is_secret = is_secret or self._journal.secrets.contains_secret(tail + chunk)
                tail = chunk[-OVERLAP:]
        return is_secret, hash.hexdigest()

    def _move(self, source: Path, place: Path) -> Download:
        size, (is_secret, hash) = source.stat().st_size, self._search(source)
        if is_secret:
            if not self._copies:
                source.unlink()
            return Download(None, size, "")
        self._folder.mkdir(0o700, exist_ok=True)
        if self._copies:
            with source.open("rb") as file, open(place, "wb", opener=private_opener) as copy:
                shutil.copyfileobj(file, copy)
        else:
            source.chmod(0o600)
            shutil.move(source, place)
        return Download(str(place), size, hash)
