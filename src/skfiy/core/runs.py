"""Manages the daemon's runs: begins them, finds the one that a command means, and ends them."""

import asyncio
import re
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from skfiy.core.activity import ActivityBoard
from skfiy.core.lifecycle import MARKER, RunLifecycle, run_lookup_key
from skfiy.core.plan import RunPlan, make_plan
from skfiy.core.stop import StopTimes
from skfiy.evidence.journal import JOURNAL_FILE, read_journal
from skfiy.evidence.redaction import Secrets
from skfiy.host.home import Home
from skfiy.model.answers import BeginResult, Finished, StopResult
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, End
from skfiy.model.entries import BeginEntry, EndEntry, EndReason
from skfiy.model.errors import BadInput, Fault, NoCredentials, Refused, SkfiyError, as_skfiy_error
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.policy.approvals import Approvals
from skfiy.policy.rules import Policy

if TYPE_CHECKING:
    from skfiy.core.run import Run

T = TypeVar("T")

IDLE_SECONDS = 3600.0
MAX_OPEN = 32


class RunManager:
    def __init__(self, home: Home) -> None:
        self.home, self.approvals = home, Approvals()
        self.board = ActivityBoard(self.approvals)
        self._lifecycles: dict[str, RunLifecycle] = {}
        """The runs that are beginning, open, ending, or waiting for an `end` that succeeds."""
        self._open: dict[str, Run] = {}
        self._beginning: dict[str, asyncio.Task[BeginResult]] = {}
        self._ending: dict[str, asyncio.Task[Any]] = {}
        self._stop_times = StopTimes(home)
        self._closed = False

    @property
    def open_ids(self) -> list[str]:
        return list(self._open)

    @property
    def busy(self) -> bool:
        return bool(self._open or self._beginning or self._ending)

    @property
    def ids_in_use(self) -> set[str]:
        return {*self._open, *self._beginning, *self._ending}

    @property
    def ids_to_end(self) -> set[str]:
        """The runs in use, and those that still need an `end` for their cleanup or reports."""
        return {*self.ids_in_use, *self._lifecycles, *self._unfinished_runs()}

    async def begin(self, command: Begin, caller: Caller) -> BeginResult:
        self._require_capacity()
        if self._stop_times.has_stopped(caller):
            raise _stopped_error()
        plan = make_plan(command, caller)
        try:
            return await self._begin(plan, caller)
        except (SkfiyError, OSError) as error:
            raise as_skfiy_error(error).redacted(plan.secrets.redact) from None

    def find(self, run: str | None, caller: Caller) -> "Run":
        id = self._resolve_run_id(run, caller)
        if id not in self._open:
            raise self._not_open_error(id)
        return self._open[id]

    def usable_runs(self, caller: Caller) -> dict[str, "Run"]:
        """Returns the open runs that the caller may use."""
        return {id: run for id, run in self._open.items() if self._may_use(id, caller)}

    def runs_begun_here(self, caller: Caller) -> dict[str, "Run"]:
        """Returns the open runs that were begun in the caller's directory or connection."""
        place = run_lookup_key(caller)
        return {id: run for id, run in self._open.items() if self._lifecycles[id].place == place}

    def keep_open_for(self, id: str, caller: Caller) -> None:
        """Turns a single-step run into an ordinary run of the caller."""
        self._lifecycles[id].place, self._open[id].is_left_over = run_lookup_key(caller), True

    async def end(self, command: End, caller: Caller, reason: EndReason = "asked") -> Finished:
        """Ends a run. The ending continues even if the caller disconnects."""
        id = self._resolve_run_id(command.run, caller)
        return await asyncio.shield(self._start_ending(id, reason))

    async def end_all(self, caller: Caller) -> list[Finished]:
        left = self._unfinished_runs()
        own = [id for id in left if caller.front == "cli" or left[id] == run_lookup_key(caller)]
        return await self._end_each([*self.usable_runs(caller), *own], "asked")

    async def close(self) -> list[Finished]:
        """Ends every open run, and begins no more."""
        self._closed = True
        for task in self._beginning.values():
            task.cancel()
        try:
            return await self._end_each(self.open_ids, "shutdown")
        finally:
            while tasks := [*self._beginning.values(), *self._ending.values()]:
                await asyncio.wait(tasks)
                await asyncio.sleep(0)

    def stop(self, caller: Caller) -> StopResult:
        """Stops every open or opening run that the caller may use, and cancels its approvals."""
        self._stop_times.note(caller)
        lives = [self._lifecycles[id] for id in (*self._open, *self._beginning)]
        lives = [life for life in lives if caller.is_operator or life.client == caller.front]
        halted = [life.id for life in lives if life.stop_state.stop()]
        for life in lives:
            self.approvals.cancel(life.id)
            # A scenario or a sweep ends at a stop, so it need not wait for its app.
            if life.id in self._beginning and life.front != life.client:
                self._beginning[life.id].cancel()
        if caller.is_operator:
            self.approvals.cancel_all()
        else:
            self.approvals.cancel_kept_for(caller.front)
        if lives:
            self.board.note_stop()
        return StopResult(halted, held=[life.id for life in lives])

    async def wait_until_halted(self, ids: list[str]) -> None:
        states = [self._lifecycles[id].stop_state for id in ids if id in self._lifecycles]
        await asyncio.gather(*(state.wait_until_halted() for state in states))

    def end_idle(self) -> None:
        for id, run in list(self._open.items()):
            if time.monotonic() - run.last_used > IDLE_SECONDS:
                self._start_ending(id, "idle")

    def abandon(self, front: str) -> None:
        """Ends the runs and approvals of a connection that has closed."""
        self._stop_times.forget(front)
        self.approvals.cancel_kept_for(front)
        for id in self.open_ids:
            if self._lifecycles[id].front == front:
                self._start_ending(id, "caller_left")

    def redact(self, text: str, caller: Caller | None = None) -> str:
        """Redacts text that may belong to any run, or to none."""
        return (Secrets.of_caller(caller) if caller else Secrets()).redact(self.redact_known(text))

    def redact_known(self, text: str) -> str:
        """Hides the secrets that the runs already know, without searching for new ones."""
        for life in self._lifecycles.values():
            text = life.secrets.redact_known(text)
        return text

    def _require_capacity(self) -> None:
        if self._closed:
            raise _daemon_stopping_error()
        if len(self._open) + len(self._beginning) >= MAX_OPEN:
            fix = Fix("End some: {}, or {}.", Call("end", run="ID"), Call("end", all=True))
            raise Fault("too_many_runs", f"{MAX_OPEN} runs are open, which is the limit.", fix)

    async def _begin(self, plan: RunPlan, caller: Caller) -> BeginResult:
        from skfiy.core.gate import check_begin  # The daemon starts sooner without the gate.

        check_begin(plan.began, Policy(self.home, caller))
        life = RunLifecycle.create(plan, caller, self.home, self.board)
        self._lifecycles[life.id] = life
        opening = asyncio.create_task(life.open(plan, caller, self.home, self.approvals))
        self._beginning[life.id] = opening
        try:
            begun = await opening
            if self._closed:
                raise _daemon_stopping_error()
        except BaseException as error:
            del self._beginning[life.id]
            undoing = self._start_ending_task(life.id, self._undo_begin(life))
            if left := await asyncio.shield(undoing):
                _raise_with_leftovers(error, life.id, left)
            if self._closed and isinstance(error, asyncio.CancelledError):
                raise _daemon_stopping_error() from None
            if isinstance(error, asyncio.CancelledError) and not _is_cancelling():
                raise _stopped_error() from None
            raise
        assert life.run
        del self._beginning[life.id]
        self._open[life.id] = life.run
        return begun

    async def _undo_begin(self, life: RunLifecycle) -> list[str]:
        self.board.forget(life.id)
        if not (left := await life.undo()):
            del self._lifecycles[life.id]
        return left

    def _start_ending(self, id: str, reason: EndReason) -> "asyncio.Task[Finished]":
        if id in self._beginning:
            raise self._not_open_error(id)
        self._open.pop(id, None)
        self.approvals.cancel(id)
        return self._start_ending_task(id, self._end(id, reason, after=self._ending.get(id)))

    async def _end(self, id: str, reason: EndReason, after: "asyncio.Task[Any] | None") -> Finished:
        if after:
            await asyncio.wait([after])
        if id not in self._lifecycles:
            self._lifecycles[id] = RunLifecycle.from_disk(self.home.runs / id, self.home)
        finished = await self._lifecycles[id].end(reason)
        self.board.redact(self._lifecycles.pop(id).secrets.redact_known)
        return finished

    def _start_ending_task(self, id: str, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        def forget(_: object) -> None:
            if self._ending.get(id) is task:
                del self._ending[id]
                self.board.notify()

        task = self._ending[id] = asyncio.create_task(work)
        task.add_done_callback(forget)
        return task

    async def _end_each(self, ids: list[str], reason: EndReason) -> list[Finished]:
        tasks = [self._start_ending(id, reason) for id in ids]
        if tasks:
            await asyncio.wait(tasks)
        if errors := [error for task in tasks if (error := task.exception())]:
            raise errors[0]
        return [task.result() for task in tasks]

    def _may_use(self, id: str, caller: Caller) -> bool:
        is_free = caller.is_operator or id not in self.ids_in_use or id not in self._lifecycles
        return is_free or self._lifecycles[id].front in (caller.front, "")

    def _resolve_run_id(self, given: str | None, caller: Caller) -> str:
        if id := given or (caller.front == "cli" and caller.env.get("SKFIY_RUN")):
            if not self._exists(id := id.strip()):
                message = f"There is no run {id!r}."
                raise BadInput("unknown_run", message, self._open_runs_hint(caller))
            if not self._may_use(id, caller):
                message = f"Run {id} was begun by another client."
                raise Refused("foreign_run", message, self._open_runs_hint(caller))
            return id
        place = run_lookup_key(caller)
        here = list(self.runs_begun_here(caller))
        here = here or [id for id, begun_at in self._unfinished_runs().items() if begun_at == place]
        if len(here) == 1:
            return here[0]
        if here:
            message = f"Several runs were begun here: {self._format_runs(here)}."
            variable = " or SKFIY_RUN" if caller.front == "cli" else ""
            fix = Fix("Name one with {} ID{}.", Flag("run"), variable)
            raise BadInput("ambiguous_run", message, fix)
        raise BadInput("no_run", "No open run was begun here.", self._open_runs_hint(caller))

    def _unfinished_runs(self) -> dict[str, str]:
        """Returns the lookup key of each closed run whose cleanup or reports are unfinished."""
        places, in_use = {}, self.ids_in_use
        for marker in sorted(self.home.runs.glob(f"*/{MARKER}")):
            with suppress(OSError):
                if marker.parent.name not in in_use:
                    places[marker.parent.name] = marker.read_text()
        return places

    def _exists(self, id: str) -> bool:
        is_id = re.fullmatch(r"\w[\w-]{0,63}", id)
        return id in self._lifecycles or bool(
            is_id and (self.home.runs / id / JOURNAL_FILE).is_file()
        )

    def _not_open_error(self, id: str) -> SkfiyError:
        if id in self._beginning:
            return BadInput("run_not_ready", f"Run {id} is still beginning.", "Wait for its begin.")
        entries = read_journal(self.home.runs / id).entries
        if id in self._lifecycles or any(isinstance(entry, EndEntry) for entry in entries):
            fix = Fix("Begin another. {} gives this one's results.", Call("end", run=id))
            return BadInput("run_ended", f"Run {id} has ended.", fix)
        message = f"Run {id} was interrupted: its daemon ended"
        fix = Fix("{} writes its reports; then begin again.", Call("end", run=id))
        if any(isinstance(entry, BeginEntry) and entry.has_credentials for entry in entries):
            message += ", and its credentials went with it."
            return NoCredentials("credentials_unavailable", message, fix)
        return Fault("run_interrupted", f"{message}.", fix)

    def _open_runs_hint(self, caller: Caller) -> Fix:
        if not (ids := list(self.usable_runs(caller))):
            return Fix("Begin one: {}", Call("begin", "URL"))
        return Fix("Name one of the open runs with {} ID: {}.", Flag("run"), self._format_runs(ids))

    def _format_runs(self, ids: list[str]) -> str:
        return ", ".join(
            f"{id} ({run.secrets.redact(run.began.url)})" if (run := self._open.get(id)) else id
            for id in ids
        )


def _is_cancelling() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())


def _stopped_error() -> Refused:
    return Refused("stopped", "It was stopped before its run had begun.", "Run it again.")


def _daemon_stopping_error() -> Fault:
    return Fault("daemon_stopping", "The daemon is stopping.", "Try again.")


def _raise_with_leftovers(error: BaseException, id: str, left: list[str]) -> None:
    if isinstance(error, Exception):
        cause = error.message if isinstance(error, SkfiyError) else repr(error)
        raise Fault(
            "cleanup_failed",
            f"begin failed: {cause} Undoing it failed too: {'; '.join(left)}.",
            Fix("Remove the cause; {} then retries the clean-up.", Call("end", run=id)),
        ) from error
