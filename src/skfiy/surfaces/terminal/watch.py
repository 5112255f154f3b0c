"""Follows one input to a terminal, until its command ends or waits for more."""

import re

from skfiy.core.surface import SideEffects, StepProgress
from skfiy.model.elements import Element
from skfiy.model.steps import Change, Finding, TerminalOutcome, TerminalState
from skfiy.surfaces.terminal.output import Outputs, printed
from skfiy.surfaces.terminal.session import RAW_QUIET, Session
from skfiy.surfaces.terminal.text import plain
from skfiy.surfaces.terminal.transcript import Job

DROPPED = "the command ended without reading all that was typed, and the rest was dropped"
INCOMPLETE = "the command is not complete, and the shell waits for the rest of it"
# What moves the cursor up, or to a given place, is a picture and no longer a stream of text.
_DRAWS = re.compile(rb"\x1b\[[\d;]*[AH]")
_FILLER = re.compile(r"^(~?\n)\1{4,}", re.MULTILINE)
RECENT = 20_000


class TerminalWatch:
    def __init__(self, session: Session, outputs: Outputs) -> None:
        self._session, self._outputs, self._transcript = session, outputs, session.transcript
        self._turns = self._transcript.turns
        self._earlier = self._transcript.job if not self._transcript.open_job else None
        self._offset = len(job.raw) if (job := self._transcript.open_job) else 0
        self._picture: tuple[str, list[str]] = "", []
        self._is_waiting = self._is_closed = self._has_told_code = False
        self.is_idle = False
        """No keys go with it."""
        self.submits = False
        """The keys end a line, so their echo is no effect."""
        self.is_whole = False
        """The keys are meant as a complete command."""
        self.interrupts = False
        """The keys are meant to end the command, which then has not failed."""
        self.is_hidden = False
        """The keys go to a password prompt, which shows nothing."""

    @property
    def _job(self) -> Job | None:
        job = self._transcript.job
        return None if job is self._earlier else job

    async def take_baseline(self) -> None:
        self._picture = await self._look()
        self._was_at_prompt = self._session.is_at_prompt

    async def progress(self, patience: float) -> StepProgress:
        session, progress = self._session, StepProgress()
        if self.is_idle:
            return progress
        await session.wait(patience)
        if not self._has_ended():
            await session.pane()
        job = self._job
        if job and job.code is not None:
            progress.changes = [_change(f"ended with exit code {job.code}")]
            progress.is_blocked = self._has_told_code = True  # No waiting adds to its output.
            if job.dropped_keys:
                progress.failure = DROPPED
            progress.has_exited = not self.interrupts
        elif session.has_exited:
            progress.changes, progress.is_blocked = [_change("the shell exited")], True
        elif self._awaits_shell() or not await session.is_waiting():
            progress.work = ["the command" if job else "the shell"]
        elif self._has_ended():
            return await self.progress(0)
        elif await self._has_effect():
            progress.changes = [_change("waits for input" if job else "the line changed")]
            if self.is_whole and self._transcript.phase == "continued":
                progress.failure = INCOMPLETE
        self._is_waiting = not progress.work
        return progress

    def traces(self) -> SideEffects:
        job = self._job
        code = job.code if job else None
        findings = []
        if job and code and not self._has_told_code and not self.interrupts:
            summary = f"The command ended with exit code {code}: {job.command}"
            findings.append(Finding("console", summary))
        return SideEffects([], [], findings, [], code, self._turn)

    def close(self) -> None:
        self._is_closed = True

    def _has_ended(self) -> bool:
        return self._job is not None and self._job.code is not None

    def _awaits_shell(self) -> bool:
        """An Enter at the prompt always leads to another phase."""
        return self.submits and self._was_at_prompt and self._transcript.turns == self._turns

    async def _look(self) -> tuple[str, list[str]]:
        return (await self._session.pane()).cursor, await self._session.tmux.capture("-e")

    async def _has_effect(self) -> bool:
        job = self._job
        if self._transcript.turns != self._turns or self.is_hidden:
            return True
        if job and self.submits and not (await self._session.pane()).is_full_screen:
            return bool(printed(job, self._offset).strip())
        return await self._look() != self._picture

    async def _state(self) -> TerminalState:
        session = self._session
        if self._is_closed and not self._has_ended():
            await session.until(self._has_ended, RAW_QUIET)
            self._is_waiting = await session.is_waiting()
        if self._has_ended() or session.has_exited:
            return "finished"
        if not self._job:
            return "ready"
        return "waiting" if self._is_waiting else "running"

    async def _turn(self) -> TerminalOutcome:
        session = self._session
        turn, job = TerminalOutcome(state=await self._state()), self._job
        is_drawn = (await session.pane()).is_full_screen or not (job and job.has_started)
        if job:
            turn.command, turn.code = job.command, job.code
            is_drawn = job.code is None and (is_drawn or bool(_DRAWS.search(job.raw[-RECENT:])))
        if job and not is_drawn:
            turn.output, file = self._outputs.news(job)
            turn.file = str(file) if file else None
        else:
            lines = await session.screen()
            if session.is_at_prompt:  # What stood above it has been told.
                old = {plain(row.encode()).rstrip() for row in self._picture[1]}
                lines = [line for line in lines if line not in old] or lines[-1:]
            turn.output = _FILLER.sub(r"\1\1⋮\n", "\n".join(lines).lstrip("\n"))
            turn.is_screen = True
        if turn.state == "finished":
            turn.jobs = session.count_jobs()
        if turn.state != "finished" or turn.jobs:
            session.tmux.program.track()
        return turn


def _change(text: str) -> Change:
    return Change("changed", Element("terminal"), text)
