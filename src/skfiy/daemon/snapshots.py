"""Writes the runtime snapshot: a file that shows other processes what the daemon is doing."""

import asyncio
import time
from contextlib import aclosing, suppress

import psutil
from msgspec.structs import replace

from skfiy.core.activity import AGENT
from skfiy.core.runs import RunManager
from skfiy.evidence.snapshots import marker_path, snapshot_path
from skfiy.host.processes import ProcessIdentity
from skfiy.host.storage import write_json
from skfiy.model.activity import (
    SENDING,
    UNDER_WAY,
    AgentTask,
    CurrentTurn,
    LiveRun,
    ReplayInfo,
    RuntimeSnapshot,
    TurnKind,
    TurnMarker,
)
from skfiy.model.elements import shorten

WRITE_INTERVAL = 0.1
"""The least time between two writes, so that a quick run does not pay for one at each step."""
MAX_APPROVALS = 20


class SnapshotWriter:
    """Keeps the snapshot file up to date, and writes a marker when a run or a task starts."""

    def __init__(self, runs: RunManager) -> None:
        self._runs, self._board = runs, runs.board
        self._daemon = ProcessIdentity.of(psutil.Process())
        # An earlier daemon's snapshot stays on disk until this one has something to report.
        self._written = self._snapshot()
        self._board.on_start = self._mark_turn_start

    async def keep_current(self) -> None:
        async with aclosing(self._board.follow()) as activities:
            async for _ in activities:
                self.write()
                await asyncio.sleep(WRITE_INTERVAL)

    def write(self) -> None:
        self._board.redact(self._runs.redact_known)
        snapshot = self._snapshot()
        if snapshot != self._written:
            with suppress(OSError):  # The marker then shows that the snapshot is stale.
                write_json(
                    snapshot_path(self._runs.home), replace(snapshot, updated_at=time.time())
                )
                self._written = snapshot

    def _mark_turn_start(self, kind: TurnKind, id: str) -> None:
        marker = TurnMarker(kind=kind, id=id, started_at=time.time())
        self._written = RuntimeSnapshot()
        self.write()
        with suppress(OSError):
            write_json(marker_path(self._runs.home), marker)

    def _snapshot(self) -> RuntimeSnapshot:
        gates, work = self._board.activity().gates, self._board.current()
        snapshot = RuntimeSnapshot(
            daemon=self._daemon,
            approvals=gates[:MAX_APPROVALS],
            open_runs=sorted(self._runs.ids_in_use),
        )
        if not work:
            return snapshot
        turn = snapshot.current_turn = self._current_turn(work)
        runs = work.runs if isinstance(work, AgentTask) else [work]
        if {gate.run_id for gate in gates} & {turn.id, *(run.run_id for run in runs)}:
            turn.state, turn.approval_state = "approval_required", "required"
        if self._board.stopped == turn.id:
            turn.stop_state = "stopped"
        elif turn.state in UNDER_WAY:
            turn.stop_state = "available"
        snapshot.replay = self._replay_info(runs[-1]) if runs else None
        return snapshot

    def _current_turn(self, work: AgentTask | LiveRun) -> CurrentTurn:
        if isinstance(work, LiveRun):
            return CurrentTurn(
                kind="run",
                id=work.run_id,
                front=work.front.partition("-")[0],
                subject=work.url,
                state=work.status,
                started_at=work.began_at,
            )
        # The request may contain a password, which can be redacted only while its run is open.
        request = self._runs.redact(work.request) if work.status in UNDER_WAY else ""
        return CurrentTurn(
            kind="task",
            id=work.id,
            front=AGENT,
            subject=shorten(request),
            state=work.status,
            started_at=work.began_at,
        )

    def _replay_info(self, run: LiveRun) -> ReplayInfo:
        answered = [step for step in run.steps if step.status != SENDING]
        return ReplayInfo(
            run_id=run.run_id,
            latest_action=run.steps[-1] if run.steps else None,
            latest_verification=answered[-1] if answered else None,
            latest_screenshot=self._board.screenshot_of(run.run_id),
            verdicts=dict(run.verdicts),
            timeline_tail=list(run.steps),
        )
