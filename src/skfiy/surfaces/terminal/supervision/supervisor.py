"""`skfiy supervise`: one look at a session, or a watch over it."""

import asyncio
import time
from collections import deque

from msgspec.structs import replace

from skfiy.core.journal import injections_in
from skfiy.evidence.redaction import Secrets
from skfiy.host.desktop.notify import notify
from skfiy.model.caller import Caller
from skfiy.model.elements import shorten
from skfiy.model.errors import BadInput, Fault
from skfiy.surfaces.terminal.supervision.diagnosis import (
    ADVICE,
    SHOWN,
    Diagnosis,
    diagnose,
    tail_of,
)
from skfiy.surfaces.terminal.supervision.models import (
    PaneReport,
    PaneState,
    StateChange,
    Supervise,
    Supervised,
)
from skfiy.surfaces.terminal.supervision.panes import Pane, Reader
from skfiy.surfaces.terminal.text import conceal, learn_environment, mend_wraps

KEPT_CHANGES = 50
MAX_FAILURES = 5
"""So many looks in a row may fail before a watch gives up."""


async def supervise(command: Supervise, caller: Caller) -> Supervised:
    if command.timeout and not command.watch:
        raise BadInput("usage", "--timeout ends a watch.", "Add --watch, or leave it out.")
    supervisor = Supervisor(command, caller)
    if not (panes := await supervisor.look()):
        raise supervisor.reader.missing()
    if command.watch:
        panes = await supervisor.watch(panes)
    worst = min(panes, key=lambda pane: list(ADVICE).index(pane.state))
    return Supervised(
        session=command.session,
        state=worst.state,
        recommendation=worst.recommendation,
        panes=panes,
        findings=injections_in([line for pane in panes for line in pane.lines]),
        changes=list(supervisor.changes),
    )


class Supervisor:
    """It remembers one state for each pane there is, and a fixed number of changes."""

    def __init__(self, command: Supervise, caller: Caller) -> None:
        self._command, self._caller = command, caller
        self.reader = Reader(command.session, caller)
        self.changes: deque[StateChange] = deque(maxlen=KEPT_CHANGES)
        self._secrets = Secrets.of_caller(caller)
        learn_environment(caller.env, self._secrets)

    async def look(self) -> list[PaneReport]:
        return [self._report(pane) for pane in await self.reader.read()]

    async def watch(self, panes: list[PaneReport]) -> list[PaneReport]:
        """Until the session or the time ends. A model sees no progress, so it gets one change."""
        command, failures = self._command, 0
        deadline = time.monotonic() + (command.timeout or float("inf"))
        told: dict[str, PaneState] = {pane.id: pane.state for pane in panes}
        for pane in panes:
            self._tell(pane)
        while (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(command.interval, left))
            try:
                fresh, failures = await self.look(), 0
            except Fault:
                if (failures := failures + 1) >= MAX_FAILURES:
                    raise
                continue
            before, here = {pane.id: pane.state for pane in panes}, {pane.id for pane in fresh}
            gone = [_closed(pane) for pane in panes if pane.id not in here]
            # A state must last for two looks, or every error that scrolls by would be news.
            for pane in (*(each for each in fresh if before.get(each.id) == each.state), *gone):
                if told.get(pane.id) != pane.state:
                    await self._announce(pane, told.get(pane.id))
                    told[pane.id] = pane.state
            told, panes = {id: state for id, state in told.items() if id in here}, fresh
            if not fresh or (self.changes and self._caller.is_model):
                return [*fresh, *gone]
        return panes

    async def _announce(self, pane: PaneReport, was: PaneState | None) -> None:
        self.changes.append(StateChange(round(time.time(), 3), pane.id, was, pane.state))
        self._tell(pane)
        await notify("skfiy", f"{self._command.session}: {pane.headline}", self._caller.env)

    def _tell(self, pane: PaneReport) -> None:
        self._caller.progress(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {pane}")

    def _report(self, pane: Pane) -> PaneReport:
        text = "\n".join(mend_wraps(pane.rows, pane.width, self._secrets)).rstrip()
        rows = conceal(text, self._secrets, is_open=not pane.is_dead).split("\n")
        if pane.is_dead:
            ending = "has ended" if pane.code is None else f"exited with code {pane.code}"
            found = Diagnosis("dead", f"its program {ending}", tail_of(rows)[-SHOWN:])
        else:
            found = diagnose(pane.command, rows, pane.quiet_seconds, self._command.stall_after)
        return PaneReport(
            id=pane.id,
            place=pane.place,
            window=conceal(pane.window, self._secrets),
            command=conceal(pane.command, self._secrets),
            state=found.state,
            reason=found.reason,
            lines=[shorten(line) for line in found.lines],
            recommendation=ADVICE[found.state],
            quiet_seconds=int(pane.quiet_seconds),
            code=pane.code,
        )


def _closed(pane: PaneReport) -> PaneReport:
    return replace(pane, state="dead", reason="it has closed", recommendation=ADVICE["dead"])
