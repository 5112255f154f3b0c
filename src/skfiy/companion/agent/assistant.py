"""The daemon's one agent. It has one conversation, and works on one task at a time."""

import asyncio
import os
import time
from dataclasses import replace

from skfiy.core.activity import AGENT
from skfiy.core.operation import Service
from skfiy.core.runs import RunManager
from skfiy.evidence.redaction import Secrets
from skfiy.model.activity import STOPPED, UNDER_WAY, AgentTask, Ask
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Refused
from skfiy.policy.credentials import DEFAULT_PREFIX, variable_of


class Assistant:
    def __init__(self, runs: RunManager) -> None:
        self._runs, self._board = runs, runs.board
        self._work: tuple[AgentTask, asyncio.Task[None]] | None = None

    def readiness(self, caller: Caller) -> Readiness:
        from skfiy.companion.agent.providers import provider_readiness

        return provider_readiness(caller)

    async def ask(self, command: Ask, service: Service, caller: Caller) -> AgentTask:
        if not command.request.strip():
            raise BadInput("usage", "The request is empty.", "Say what you want done.")
        if self._work and self._work[0].status in UNDER_WAY:
            fix = "Wait for it, or end it with `skfiy stop`."
            raise Refused("agent_busy", "The agent is at work on another task.", fix)
        if command.new:
            self._board.tasks.clear()
        earlier, last = list(self._board.tasks), self._work
        secrets = Secrets.of_caller(caller)
        request = self._runs.redact_known(secrets.redact(command.request))
        # The model gets markers, which the task's run can then fill in.
        given = {
            variable_of(DEFAULT_PREFIX, name): value for name, value in secrets.detected.items()
        }
        caller = replace(caller, env={**caller.env, **given})
        task = AgentTask(id=os.urandom(4).hex(), request=request, began_at=time.time())
        self._board.start(task)

        async def work() -> None:
            from skfiy.companion.agent.turn import Turn

            if last:  # It may still be closing its run.
                await asyncio.wait([last[1]])
            await Turn(task, command, service, replace(caller, front=AGENT)).take(earlier)

        working = asyncio.create_task(work())
        self._work = task, working
        try:
            await asyncio.wait([working])
        except asyncio.CancelledError:
            if self._work[0] is task:
                self.stop()
            raise
        if not working.cancelled():
            working.result()
        return task

    def stop(self) -> bool:
        if not self._work or (task := self._work[0]).status not in UNDER_WAY:
            return False
        self._work[1].cancel()
        self._board.note_stop()
        task.status, task.message, task.is_from_screen = "idle", STOPPED, False
        for id in (task.id, *(run.run_id for run in task.runs)):
            self._runs.approvals.cancel(id)
        self._board.notify()
        return True
