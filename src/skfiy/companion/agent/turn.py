"""One request, from its plan to its outcome."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from skfiy.companion.agent import prompts, proposals
from skfiy.companion.agent.person import Blocked, Person
from skfiy.companion.agent.plain import Command, plain_intent
from skfiy.companion.agent.proposals import Finish, Move, Operate, R
from skfiy.companion.agent.providers import provider_for
from skfiy.companion.agent.pursuit import GOAL, Decide, Progress, Pursuit
from skfiy.core.operation import Service
from skfiy.core.text import text_of
from skfiy.model.activity import AgentTask, Ask, TaskStatus
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, End
from skfiy.model.desktop import TakeScreenshot
from skfiy.model.elements import quote, shorten
from skfiy.model.errors import Refused, SkfiyError
from skfiy.model.steps import Status
from skfiy.policy.rules import Policy
from skfiy.surfaces.native import commands
from skfiy.surfaces.terminal.commands import Supervise, supervise

Outcome = tuple[TaskStatus, str]
SAID: dict[type, TaskStatus] = {
    proposals.Answer: "answered",
    proposals.Question: "question",
    proposals.Refuse: "refused",
}
FINISHED: dict[str, TaskStatus] = {"pass": "done", "fail": "failed", "blocked": "blocked"}


class Turn:
    def __init__(self, task: AgentTask, command: Ask, service: Service, caller: Caller) -> None:
        self._service, runs = service, service.runs
        self._task, self._request, self._runs, self._caller = task, command.request, runs, caller
        self._person = Person(task, runs, caller, command.wait_approval)
        self._policy = Policy(runs.home, caller)
        self._progress = Progress(command.budget)

    async def take(self, earlier: Sequence[AgentTask]) -> None:
        status: TaskStatus = "failed"
        message = "skfiy itself has failed."
        try:
            status, message = await self._respond(earlier)
        except (Blocked, Refused) as reason:
            status, message = "blocked", getattr(reason, "message", str(reason))
        except SkfiyError as error:
            message = str(error)
            raise
        finally:
            self._person.show(status, self._runs.redact(message, self._caller))

    async def _respond(self, earlier: Sequence[AgentTask]) -> Outcome:
        if plain := plain_intent(self._request, self._caller.env):
            return await self._carry_out([plain])
        request, system = self._task.request, "macOS" if sys.platform == "darwin" else "Linux"
        opening = await self._consult(prompts.opening(request, earlier, system), proposals.Opening)
        proposal = opening.proposal
        if isinstance(proposal, proposals.Plan):
            return await self._carry_out(proposal.intents)
        if isinstance(proposal, proposals.Recall):
            self._task.is_from_screen = True
            prompt = prompts.recollection(request, earlier)
            proposal = (await self._consult(prompt, proposals.Recollection)).proposal
        return SAID[type(proposal)], proposal.text

    async def _consult(self, prompt: prompts.Prompt, reply: type[R]) -> R:
        self._person.show("thinking")
        return await provider_for(self._caller).propose(prompt, reply)

    async def _carry_out(self, intents: Sequence[proposals.Intent | Command]) -> Outcome:
        self._task.is_from_screen = True
        outcomes: list[Outcome] = []
        for intent in intents:
            self._person.show("running")
            outcomes.append(await self._carry_out_one(intent))
            if outcomes[-1][0] in ("failed", "blocked"):
                break
            self._progress.results.append(f"An earlier goal ended: {outcomes[-1][1]}")
        statuses = [status for status, _ in outcomes]
        status = "done" if statuses[-1] == "answered" and "done" in statuses else statuses[-1]
        return status, "\n\n".join(message for _, message in outcomes)

    async def _carry_out_one(self, intent: proposals.Intent | Command) -> Outcome:
        match intent:
            case Command(line, via):
                begin = Begin(surface="terminal", via=via, goal=_goal(f"Run {line}"))
                return await self._pursue(begin, partial(self._run_plainly, line))
            case proposals.Screenshot(app=app):
                folder = self._runs.home.root / "screenshots"
                folder.mkdir(0o700, exist_ok=True)
                caller = replace(self._caller, directory=folder)
                taken = await commands.screenshot(TakeScreenshot(app=app), self._service, caller)
                return "answered", f"The screenshot is {taken.path}"
            case proposals.Supervise(session=session):
                await self._admit_app("tmux", f"read the tmux session {quote(session)}")
                told = await supervise(Supervise(session=session), self._service, self._caller)
                return "answered", text_of(told)
            case Operate():
                return await self._pursue(await self._admit(intent), partial(self._ask, intent))

    async def _admit(self, intent: Operate) -> Begin:
        begin = Begin(
            target=intent.target,
            goal=_goal(intent.goal),
            done_when=tuple(f"{GOAL}:{condition}" for condition in intent.done_when),
        )
        if intent.surface != "app":
            begin.surface = intent.surface
        elif line := intent.launch:
            # That it was started here does not make it the user's own work.
            begin.target, begin.launch, begin.owner = None, line, "third-party"
            decided = self._policy.command(line, self._caller.directory)
            await self._person.admit(
                f"start {quote(line, len(line))}", decided, self._policy.mode()
            )
        else:
            begin.surface, name = "native", intent.target or ""
            await self._admit_app(name, f"read and operate the app {quote(name)}")
        return begin

    async def _admit_app(self, name: str, action: str) -> None:
        await self._person.admit(action, self._policy.app([name]), self._policy.mode())

    async def _pursue(self, begin: Begin, decide: Decide) -> Outcome:
        runs, caller, scope = self._runs, self._caller, self._progress.scope
        begun = await runs.begin(begin, caller)
        try:
            self._task.runs.append(runs.board.run(begun.run_id))
            run = runs.find(begun.run_id, caller)
            scope.include(run.began.url, run.url)
            scope.note(begun.findings)
            if begin.surface == "native" and self._was_asked_about(begin.target or ""):
                run.admit_app()
            pursuit = Pursuit(run, runs, caller, self._person, self._progress)
            finish = await pursuit.follow(decide)
        finally:
            await runs.end(End(run=begun.run_id), caller)
        is_look = finish.outcome == "pass" and not pursuit.has_acted
        return "answered" if is_look else FINISHED[finish.outcome], run.secrets.redact(
            finish.summary
        )

    def _was_asked_about(self, app: str) -> bool:
        return self._policy.app([app]).decision == "ask" and self._policy.mode() != "bypass"

    async def _ask(self, intent: Operate, screen: str) -> Move:
        results, left = self._progress.results, self._progress.moves_left
        prompt = prompts.next_move(self._task.request, intent, results, screen, left)
        return (await self._consult(prompt, proposals.NextMove)).proposal

    async def _run_plainly(self, line: str, _screen: str) -> Move:
        step, results = self._progress.last, self._progress.results
        if not results:
            return proposals.Act(action="run", text=line, expect=("exit=0",))
        if step and step.status is Status.OBSERVED and len(results) == 1:
            output = step.terminal.output if step.terminal else ""
            return Finish(outcome="pass", summary=output.strip() or "It ended with exit code 0.")
        if step and (turn := step.terminal):
            return Finish(outcome="fail", summary=f"{turn.output}\n({turn})".strip())
        return Finish(outcome="fail", summary=results[-1])


def _goal(title: str) -> tuple[str]:
    return (f"{GOAL}={shorten(title, 200)}",)
