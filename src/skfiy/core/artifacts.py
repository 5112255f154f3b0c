"""Stores a run's screenshots and downloads, and removes any that turn out to show a secret."""

import asyncio
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from skfiy.core.answer import StepDraft
from skfiy.core.journal import RedactingJournal
from skfiy.core.listener import StepListener
from skfiy.core.request import StepRequest
from skfiy.core.surface import Aim, HasFullPage, Screenshot, ScreenshotWithheld, Surface
from skfiy.evidence.secret_matching import MAX_SCANNED_WORDS
from skfiy.host.home import private_opener
from skfiy.model.commands import Act
from skfiy.model.entries import AnyEntry, Moment, ScreenshotEntry, StepEntry
from skfiy.model.errors import Fault, SkfiyError, disk_fault
from skfiy.model.steps import Change, Download

SCREENSHOT_FOLDER = "screenshots"
CAPTURE_SECONDS = 4
FULL_PAGE_SECONDS = 20
NO_ANSWER = "the app did not answer"
LEARNED_LATER = "it showed what turned out to be a secret"
DOWNLOAD_FOLDER = "downloads"
CHUNK_BYTES, OVERLAP_BYTES = 1 << 22, 1 << 14
MAX_DOWNLOAD_NAME = 60


class SavedScreenshot(NamedTuple):
    """The path of a stored screenshot, or the reason why it was withheld."""

    path: Path | None
    scale: float = 1
    withheld: str = ""


class Capture(NamedTuple):
    """A screenshot that has been taken and not yet stored."""

    picture: Screenshot
    texts: frozenset[str]
    """The text on screen. It stays in memory, to be searched for secrets learned later."""


class ScreenshotRecorder(StepListener):
    """Takes screenshots. A step's is finished after its answer, before the next input."""

    def __init__(self, directory: Path, surface: Surface, journal: RedactingJournal) -> None:
        self._directory, self._surface, self._journal = directory, surface, journal
        self._pending: asyncio.Task[None] | None = None
        self._early_capture: asyncio.Task[Capture | None] | None = None
        self._count = 0
        self._files: dict[frozenset[str], list[str]] = {}
        """The names of the stored files, by the text that they show."""
        journal.on_new_secrets = self._remove_files_with_secrets

    async def before_screen_changes(self) -> None:
        await self.finish()

    async def before_approval(self, request: StepRequest, draft: StepDraft) -> None:
        if not request.command.secret:  # The person who decides sees this screenshot.
            await self.take(draft.answer.step, "before")

    async def before_arm(self, request: StepRequest, aim: Aim, draft: StepDraft) -> None:
        await self.finish()
        if aim.has_scrolled and not request.command.secret:
            await self.take(draft.answer.step, "before")

    def before_journal(self, draft: StepDraft) -> None:
        command, withheld = draft.command, ""
        if isinstance(command, Act) and command.secret and not command.url:
            withheld = "the step entered a secret"
        elif draft.is_silent:
            withheld = NO_ANSWER
        self.take_in_background(draft.answer.step, withheld)

    def after_send(self, request: StepRequest) -> None:
        """Starts a quick step's screenshot at once, so that the two share a frame."""
        if request.command.secret or not request.intent.spec.is_quick:
            return

        async def attempt() -> Capture | None:
            with suppress(ScreenshotWithheld, TimeoutError, SkfiyError):
                return await self._capture()
            return None

        self._early_capture = asyncio.create_task(attempt())

    def take_in_background(self, step: int, withheld: str = "") -> None:
        early, self._early_capture = self._early_capture, None
        # A screenshot that was finished before the step settled may not show its outcome.
        is_timely, earlier = early and not early.done(), self._pending

        async def take() -> None:
            if earlier:
                await earlier
            taken = await early if early and is_timely and not withheld else None
            with suppress(Fault):  # After a failed write, the journal retries with its next entry.
                steady = taken if taken and taken.picture.is_steady else None
                await self.take(step, "after", withheld, steady)

        self._pending = asyncio.create_task(take())

    async def finish(self) -> None:
        if self._pending:
            await asyncio.shield(self._pending)

    async def take(
        self, step: int, moment: Moment, withheld: str = "", taken: Capture | None = None
    ) -> SavedScreenshot:
        entry = ScreenshotEntry(step=step, moment=moment, withheld=withheld)
        shot = (
            SavedScreenshot(None, withheld=withheld) if withheld else await self._save(entry, taken)
        )
        entry.withheld = shot.withheld
        self._journal.write(entry)
        return shot

    async def take_full_page(self, step: int) -> SavedScreenshot:
        entry = ScreenshotEntry(step=step, moment="observed")
        shot = await self._save(entry, None, is_full_page=True)
        entry.withheld = shot.withheld
        self._journal.write(entry)
        return shot

    async def _capture(self, is_full_page: bool = False) -> Capture:
        texts = set()

        def is_secret(text: str) -> bool:
            texts.add(text)
            return self._journal.is_on_screen(text)

        take, seconds = self._surface.picture, CAPTURE_SECONDS
        if is_full_page and isinstance(self._surface, HasFullPage):
            take, seconds = self._surface.full_picture, FULL_PAGE_SECONDS
        async with asyncio.timeout(seconds):
            return Capture(await take(is_secret), frozenset(texts))

    def _remove_files_with_secrets(self, search_words: Sequence[str]) -> None:
        def reveals(text: str) -> bool:
            contains_any = len(search_words) > MAX_SCANNED_WORDS or any(
                word in text for word in search_words
            )
            return contains_any and self._journal.secrets.is_on_screen(text)

        revealing = [texts for texts in self._files if any(map(reveals, texts))]
        names = {name for texts in revealing for name in self._files.pop(texts)}

        def withdraw(entry: AnyEntry) -> AnyEntry:
            if isinstance(entry, ScreenshotEntry) and entry.file in names:
                return replace(entry, file=None, sha256="", withheld=LEARNED_LATER)
            return entry

        for name in names:
            (self._directory / name).unlink(missing_ok=True)
        if names:
            self._journal.amend(withdraw)

    async def _save(
        self, entry: ScreenshotEntry, taken: Capture | None, is_full_page: bool = False
    ) -> SavedScreenshot:
        self._count += 1
        name = f"{SCREENSHOT_FOLDER}/{self._count:04}-step{entry.step}-{entry.moment}.jpg"
        path = self._directory / name
        try:
            known = len(self._journal.secrets)
            picture, texts = taken or await self._capture(is_full_page)
            self._journal.apply_new_secrets()
            may_be_outdated = taken or len(self._journal.secrets) != known
            if may_be_outdated and any(map(self._journal.secrets.is_on_screen, texts)):
                raise ScreenshotWithheld(LEARNED_LATER)
            path.parent.mkdir(0o700, exist_ok=True)
            with open(path, "wb", opener=private_opener) as file:
                file.write(picture.jpeg)
        except ScreenshotWithheld as reason:
            return SavedScreenshot(None, withheld=str(reason))
        except TimeoutError:
            return SavedScreenshot(None, withheld=NO_ANSWER)
        except SkfiyError as error:
            return SavedScreenshot(None, withheld=error.message)
        except OSError as error:
            path.unlink(missing_ok=True)
            return SavedScreenshot(None, withheld=disk_fault(error).message)
        self._files.setdefault(texts, []).append(name)
        entry.file, entry.viewport = name, picture.viewport
        entry.sha256 = sha256(picture.jpeg).hexdigest()
        return SavedScreenshot(path, picture.scale)


class DownloadStore:
    def __init__(self, directory: Path, journal: RedactingJournal, copies: bool) -> None:
        """With `copies`, files are copied and not moved, because they belong to the user."""
        self._folder, self._journal, self._copies = directory / DOWNLOAD_FOLDER, journal, copies
        self._kept: set[Path] = set()
        self._secret_counts: dict[str, int] = {}
        """For each file in the folder, how many secrets were known when it was searched."""

    async def keep(self, downloads: list[tuple[str, Path]]) -> list[Change]:
        """Stores the downloads that are not yet stored, and returns a change for each."""
        changes = []
        for name, source in downloads:
            if source not in self._kept:
                self._kept.add(source)
                safe = re.sub(r"[^\w.-]+", "_", self._journal.redact(name))[-MAX_DOWNLOAD_NAME:]
                place = self._folder / f"{len(self._kept)}-{safe}"
                known = len(self._journal.secrets)
                download = await asyncio.to_thread(self._store_file, source, place)
                if download.path:
                    self._secret_counts[download.path] = known
                changes.append(Change("download", text=name, download=download))
        return changes

    async def remove_files_with_secrets(self) -> None:
        """Removes the files that contain a secret which the run learned after storing them."""
        gone = set()
        for name, known in self._secret_counts.items():
            is_due = known != len(self._journal.secrets) and Path(name).is_file()
            if is_due and (await asyncio.to_thread(self._scan_and_hash, Path(name)))[0]:
                Path(name).unlink()
                gone.add(name)

        def withdraw(entry: AnyEntry) -> AnyEntry:
            for change in entry.answer.changes if isinstance(entry, StepEntry) else ():
                if change.download and change.download.path in gone:
                    change.download = Download(None, change.download.size, "")
            return entry

        if gone:
            self._journal.amend(withdraw)

    def _scan_and_hash(self, path: Path) -> tuple[bool, str]:
        """Returns whether the file contains a secret, and its hash."""
        hash, tail, is_secret = sha256(), b"", False
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                hash.update(chunk)
                is_secret = is_secret or self._journal.secrets.contains_secret(tail + chunk)
                tail = chunk[-OVERLAP_BYTES:]
        return is_secret, hash.hexdigest()

    def _store_file(self, source: Path, place: Path) -> Download:
        size, (is_secret, hash) = source.stat().st_size, self._scan_and_hash(source)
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
