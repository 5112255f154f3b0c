"""One goal in one run: observe, decide, act and verify, until the guard gives its verdict."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from msgspec.structs import asdict, replace

from skfiy.companion.agent import proposals
from skfiy.companion.agent.person import Blocked, Person
from skfiy.companion.agent.proposals import Finish, Look, Move
from skfiy.companion.agent.result import Result, fault_in, is_effective, only_looks
from skfiy.companion.agent.scope import Scope
from skfiy.core.request import resolve_url
from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.core.text import text_of
from skfiy.model.actions import FILE_ACTIONS
from skfiy.model.caller import Caller
from skfiy.model.commands import MAX_TIMEOUT, Act, Check, Condition, Observe, Verdict
from skfiy.model.errors import BadInput, Refused
from skfiy.model.steps import Status, Step

GOAL = "task"
STEP_SECONDS = 15
MOST_REFUSALS = 3
"""Of a pass, with no input between them."""
FINAL = (Status.DENIED, Status.DRIFT, Status.DESKTOP_BUSY, Status.STOPPED, Status.GATE_REQUIRED)


@dataclass
class Progress:
    """What a task has to go on, through all of its runs."""

    moves_left: int
    scope: Scope = field(default_factory=Scope)
    results: list[str] = field(default_factory=list)
    last: Step | None = None


Decide = Callable[[str], Awaitable[Move]]
"""Gives the next move for a screen."""


@dataclass
class Pursuit:
    run: Run
    runs: RunManager
    caller: Caller
    person: Person
    progress: Progress

    def __post_init__(self) -> None:
        self._result, self._refusals = Result(self.run.began.surface), 0

    @property
    def has_acted(self) -> bool:
        return any(map(is_effective, self.run.steps))

    async def follow(self, decide: Decide) -> Finish:
        """The outcome is `pass` only if the guard has given that verdict."""
        try:
            finish = await self._moves(decide)
        except Blocked as reason:
            finish = Finish(outcome="blocked", summary=str(reason))
        if finish.outcome != "pass":
            await self._judge(finish)
        return finish

    async def _moves(self, decide: Decide) -> Finish:
        progress, find, refusal = self.progress, None, ""
        while True:
            observed = await self.run.observe(Observe(find=find))
            progress.scope.note(observed.findings)
            move = await decide(text_of(observed.observation))
            # The last step may still be told of, but a refused pass is not tried for ever.
            if progress.moves_left < (0 if isinstance(move, Finish) else 1):
                summary = f"The task has used up its steps. {refusal}".strip()
                return Finish(outcome="fail", summary=summary)
            progress.moves_left -= 1
            self.person.show("running")
            find = move.find if isinstance(move, Look) else None
            try:
                if isinstance(move, Finish):
                    await self._prove(move)
                    return move
                if isinstance(move, proposals.Act):
                    await self._take(_as_command(move))
            except (BadInput, Refused) as error:
                if error.code in ("run_ended", "login_attempt_limit"):
                    raise Blocked(error.message) from error
                refusal = self.run.secrets.redact(error.message)
                progress.results.append(self.run.secrets.redact(text_of(error)))
                if self._refusals >= MOST_REFUSALS:
                    return Finish(outcome="fail", summary=refusal)

    async def _prove(self, finish: Finish) -> None:
        if finish.outcome != "pass":
            return
        if finish.expect:
            self._learn(await self.run.check(Check(expect=finish.expect, goal=GOAL)))
        try:
            verdict = await self.run.preview_verdict(Verdict(goal=GOAL, outcome="pass"))
            lack = self._result.lack(self.run.steps, verdict)
        except Refused as refusal:
            lack = fault_in(self.run.steps) or refusal.message.partition(": ")[2].removesuffix(".")
        if lack:
            self._refusals += 1
            fix = "Bring the result about and name it in expect, or finish with fail."
            raise Refused("pass_without_effect", f"The task is not done: {lack}.", fix)
        await self._judge(finish)

    async def _judge(self, finish: Finish) -> None:
        await self.run.verdict(Verdict(goal=GOAL, outcome=finish.outcome, summary=finish.summary))

    async def _take(self, command: Act) -> None:
        before = None
        if self._result.needs_baselines and not only_looks(command):
            before = await self.run.baseline()
        self._learn(step := await self._act(command))
        if step.approval_id:
            self._learn(step := await self._settle_held(step.approval_id, command))
        self._refusals = 0
        if before:
            self._result.note(self.run.steps[-1], before, step.changes)

    async def _act(self, command: Act) -> Step:
        scope, place = self.progress.scope, None
        if self.run.began.surface == "web":
            here = self.run.url
            place = resolve_url(command.url, here, self.caller) if command.url else here
        concern = scope.concern(command, place)
        step = await self.run.act(command, self.caller, concern=concern)
        if step.status is Status.FOREGROUND_REQUIRED and not command.foreground:
            return await self._act(replace(command, foreground=True))
        if step.status is Status.GATE_REQUIRED and step.approval_id:
            approval = self.runs.approvals.get(step.approval_id)
            await self.person.hear(approval)
            approved = replace(command, approval=approval.id)
            step = await self.run.act(approved, self.caller, concern=concern)
            if approval.state == "denied":
                self._tell(step)
                raise Blocked(f"You declined to {approval.action}.")
            if approval.state == "used":
                scope.grant(command, place)
        return step

    async def _settle_held(self, approval_id: str, command: Act) -> Step:
        """The model has no say in whether a held request is sent."""
        approval = self.runs.approvals.get(approval_id)
        answer = Act(action="accept", goal=GOAL, timeout=command.timeout)
        try:
            await self.person.hear(approval)
            if approval.state != "granted":
                raise Blocked(f"You declined to {approval.action}.")
        except Blocked:
            self._tell(await self.run.act(replace(answer, action="dismiss"), self.caller))
            raise
        expected = tuple(c for c in command.expect if not Condition.parse(c).is_about_target)
        return await self._act(replace(answer, approval=approval.id, expect=expected))

    def _learn(self, step: Step) -> None:
        self._tell(step)
        if step.status in FINAL:
            raise Blocked(step.reason)
        self.progress.last = step
        self.progress.scope.note(step.findings)
        self.progress.results.append(text_of(replace(step, observation=None)))

    def _tell(self, step: Step) -> None:
        self.caller.progress(str(self.runs.board.run(self.run.began.run_id).steps[-1]))


def _as_command(move: proposals.Act) -> Act:
    is_long = move.action == "run" or move.action in FILE_ACTIONS
    return Act(**asdict(move), goal=GOAL, timeout=MAX_TIMEOUT if is_long else STEP_SECONDS)
