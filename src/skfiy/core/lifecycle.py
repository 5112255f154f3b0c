"""The life of one run, from creating its folder to writing its reports.

Ending a run can be retried until it succeeds.
"""

import asyncio
import shutil
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from skfiy.core.activity import ActivityBoard
from skfiy.core.descriptor import descriptor_of
from skfiy.core.plan import RunPlan
from skfiy.core.stop import StopState
from skfiy.evidence.audit import require_unchanged
from skfiy.evidence.journal import Journal, attachment_hashes, delete_head, read_journal
from skfiy.evidence.redaction import Secrets
from skfiy.evidence.reports import write_reports
from skfiy.host.build import build_commit
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup, adopt_orphans
from skfiy.host.profiles import Profile
from skfiy.model.answers import BeginResult, Finished
from skfiy.model.caller import Caller
from skfiy.model.entries import BeginEntry, EndEntry, EndReason, NoteEntry
from skfiy.model.errors import Fault, SkfiyError, as_skfiy_error
from skfiy.model.fixes import Call, spell
from skfiy.model.steps import Finding
from skfiy.policy.approvals import Approvals
from skfiy.policy.rules import Policy

if TYPE_CHECKING:
    from skfiy.core.run import Run

MARKER = "unfinished.v1"
"""A file with the run's lookup key. It exists until the cleanup and the reports are done."""
FINISH_SECONDS = 20


def run_lookup_key(caller: Caller) -> str:
    """Returns the key by which a command finds its run. It is hashed to hide a path's username."""
    place = bytes(caller.directory) if caller.front == "cli" else caller.front.encode()
    return "errand" if caller.is_single_step else sha256(place).hexdigest()


class RunLifecycle:
    def __init__(
        self, directory: Path, journal: Journal | None, cleanup: Cleanup, secrets: Secrets
    ) -> None:
        self.id, self.directory, self.secrets = directory.name, directory, secrets
        self.place = self.front = self.client = ""
        self.stop_state = StopState()
        self.run: Run | None = None
        """The open run, until it starts to end."""
        self._journal = journal
        """None if the journal is damaged. Nothing is added to it then, and the reports say so."""
        self._cleanup = cleanup
        self._reason: EndReason | None = None
        self._recorded_left: list[str] | None = None

    @classmethod
    def create(
        cls, plan: RunPlan, caller: Caller, home: Home, board: ActivityBoard
    ) -> "RunLifecycle":
        directory = home.prepare().runs / plan.began.run_id
        directory.mkdir(0o700)
        journal = Journal(directory)
        journal.on_entry = partial(board.on_entry, directory)
        life = cls(directory, journal, Cleanup(directory), plan.secrets)
        life.place, life.front, life.client = run_lookup_key(caller), caller.front, caller.client
        life._cleanup.on_death = life._write_finding
        return life

    @classmethod
    def from_disk(cls, directory: Path, home: Home) -> "RunLifecycle":
        """Loads a run that has ended, or that was interrupted when its daemon died."""
        cleanup, reading = Cleanup(directory), read_journal(directory)
        is_unfinished = (directory / MARKER).exists()
        if not is_unfinished:
            require_unchanged(directory, reading)
        began = reading.entries[0] if reading.entries else None
        if is_unfinished and isinstance(began, BeginEntry) and began.command.profile:
            profile = began.command.profile
            with suppress(SkfiyError):  # The name was redacted; its next run strips it.
                cleanup.add(f"the profile {profile}", Profile(home, profile).release)
        adopt_orphans(cleanup)
        life = cls(directory, Journal.resume(directory), cleanup, Secrets())
        life._reason = "interrupted"
        if end := reading.end:
            life._reason, life._recorded_left = end.reason, end.left
        return life

    async def open(
        self, plan: RunPlan, caller: Caller, home: Home, approvals: Approvals
    ) -> BeginResult:
        # Commands that open no page need not wait for these to load.
        from skfiy.core.gate import Gate
        from skfiy.core.run import Run

        assert self._journal
        began = plan.began
        (self.directory / MARKER).write_text(self.place)
        self._journal.append(self.secrets.redact_data(began))
        surface = await descriptor_of(began.surface).open(plan, caller, home, self._cleanup)
        self.run = Run(
            began,
            self.directory,
            self._journal,
            surface,
            plan.credentials,
            self.secrets,
            Gate(began, approvals, self.secrets, Policy(home, caller)),
            self.stop_state,
        )
        return await self.run.open(began.url)

    async def undo(self) -> list[str]:
        """Cleans up after a failed `begin`. The folder is kept only if the cleanup fails."""
        left = await self._close("failed_to_begin")
        if left:
            with suppress(SkfiyError):
                await self._write_end_entry(left)
        else:
            shutil.rmtree(self.directory, ignore_errors=True)
            delete_head(self.directory)
        return left

    async def end(self, reason: EndReason) -> Finished:
        left = await self._close(reason)
        retry = spell(Call("end", run=self.id))
        try:
            await self._write_end_entry(left)
            finished = await asyncio.to_thread(write_reports, self.directory)
        except (Fault, OSError) as error:
            fault = as_skfiy_error(error)
            message = " ".join([f"The run is closed, but has no reports: {fault.message}", *left])
            fix = "Free some space" if fault.code == "disk_full" else "Remove the cause"
            raise Fault(fault.code, message, f"{fix}; {retry} then writes them.") from error
        if left:
            raise Fault(
                "cleanup_failed",
                f"The run has ended ({finished.report}), but not all is gone: {'; '.join(left)}.",
                f"Remove the cause; {retry} then retries the clean-up.",
            )
        if self._journal:
            self._journal.close()
        (self.directory / MARKER).unlink(missing_ok=True)
        return finished

    async def _close(self, reason: EndReason) -> list[str]:
        self._reason = self._reason or reason
        run, self.run = self.run, None
        if run:
            try:
                await asyncio.wait_for(run.finish(), FINISH_SECONDS)
            except Exception as error:  # Nothing may keep the clean-up from running.
                cause = error.message if isinstance(error, SkfiyError) else repr(error)
                self._write_finding(f"The run's last evidence may be missing: {cause}")
        left = [self.secrets.redact(item) for item in await self._cleanup.run()]
        if run:
            try:
                await run.redact_stored()
            except (Fault, OSError) as error:
                cause = as_skfiy_error(error).message
                self._write_finding(f"A secret may be left in the evidence: {cause}")
        return left

    async def _write_end_entry(self, left: list[str]) -> None:
        assert self._reason
        if self._journal and left != self._recorded_left:
            hashes = await asyncio.to_thread(attachment_hashes, self.directory)
            end = EndEntry(reason=self._reason, left=left, attachments=hashes, build=build_commit())
            self._journal.append(end, keep_on_failure=False)
            self._recorded_left = left

    def _write_finding(self, summary: str) -> None:
        assert self._journal
        with suppress(Fault):  # After a failed write, the journal retries with its next entry.
            self._journal.append(NoteEntry(finding=Finding("other", self.secrets.redact(summary))))
