"""The daemon's background agent. It has one conversation, and works on one task at a time."""

import asyncio
import os
import time
from dataclasses import replace
from typing import NamedTuple

from skfiy.core.activity import AGENT
from skfiy.core.operation import Service
from skfiy.core.runs import RunManager
from skfiy.evidence.redaction import Secrets
from skfiy.model.activity import STOPPED, UNDER_WAY, AgentTask, Ask
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Refused
from skfiy.policy.credentials import DEFAULT_PREFIX, variable_name


class _StartedTask(NamedTuple):
    task: AgentTask
    worker: asyncio.Task[None]


class Assistant:
    """Starts and stops the agent's tasks. The rest of the agent is imported on first use."""

    def __init__(self, runs: RunManager) -> None:
        self._runs, self._board = runs, runs.board
        self._latest: _StartedTask | None = None

    def readiness(self, caller: Caller) -> Readiness:
        from skfiy.companion.agent.providers import provider_readiness

        return provider_readiness(caller)

    async def ask(self, command: Ask, service: Service, caller: Caller) -> AgentTask:
        """Runs a request as a task, and returns the task once it has ended."""
        if not command.request.strip():
            raise BadInput("usage", "The request is empty.", "Say what you want done.")
        if self._latest and self._latest.task.status in UNDER_WAY:
            fix = "Wait for it, or end it with `skfiy stop`."
            raise Refused("agent_busy", "The agent is working on another task.", fix)
        if command.new:
            self._board.tasks.clear()
        history, previous = list(self._board.tasks), self._latest
        secrets = Secrets.of_caller(caller)
        request = self._runs.redact_known(secrets.redact(command.request))
        # The model sees markers in place of secrets. The run fills them in from these variables.
        variables = {
            variable_name(DEFAULT_PREFIX, name): value for name, value in secrets.detected.items()
        }
        caller = replace(caller, env={**caller.env, **variables}, front=AGENT)
        task = AgentTask(id=os.urandom(4).hex(), request=request, began_at=time.time())
        self._board.start(task)

        async def work() -> None:
            from skfiy.companion.agent.task import TaskRunner

            if previous:  # A stopped task may still be closing its run.
                await asyncio.wait([previous.worker])
            await TaskRunner(task, command, service, caller).run(history)

        worker = asyncio.create_task(work())
        self._latest = _StartedTask(task, worker)
        try:
            await asyncio.wait([worker])
        except asyncio.CancelledError:
            if self._latest.task is task:
                self.stop()
            raise
        if not worker.cancelled():
            worker.result()
        return task

    def stop(self) -> bool:
        """Stops the current task and cancels its approvals. Returns whether there was one."""
        if not self._latest or self._latest.task.status not in UNDER_WAY:
            return False
        task, worker = self._latest
        worker.cancel()
        self._board.note_stop()
        task.status, task.message, task.is_from_screen = "idle", STOPPED, False
        for id in (task.id, *(run.run_id for run in task.runs)):
            self._runs.approvals.cancel(id)
        self._board.notify()
        return True
