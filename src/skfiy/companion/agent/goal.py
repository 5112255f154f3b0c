"""The agent's loop for one goal in one run, and its check that the goal was really achieved."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import asdict, replace

from skfiy.companion.agent.approval import TaskBlocked, TaskScope, UserChannel
from skfiy.companion.agent.protocol import FORBIDDEN_INPUTS, ActMove, FinishMove, LookMove, Move
from skfiy.core.consent import act_and_ask
from skfiy.core.descriptor import SurfaceDescriptor
from skfiy.core.goals import Baseline, PassRefused
from skfiy.core.request import resolve_url
from skfiy.core.run import Run
from skfiy.core.runs import RunManager
from skfiy.core.text import text_of
from skfiy.evidence.proof import has_reached_server, is_input, is_noop, unresolved_app_faults
from skfiy.model.actions import InputKind, spec_of
from skfiy.model.caller import Caller
from skfiy.model.commands import MAX_TIMEOUT, Act, Check, Condition, Observe, Verdict
from skfiy.model.elements import Element, quote
from skfiy.model.entries import StepEntry, VerdictEntry
from skfiy.model.errors import BadInput, Refused
from skfiy.model.steps import Change, ConditionResult, Status, Step
from skfiy.policy.approvals import Approval
from skfiy.policy.hazards import is_submit_like
from skfiy.policy.phrases import Phrases, fold_accents, normalize

GOAL_ID = "task"
STEP_SECONDS = 15
MAX_REFUSED_PASSES = 3
"""The goal fails once this many passes are refused with no input between them."""
BLOCKING_STATUSES = (
    Status.DENIED,
    Status.DRIFT,
    Status.DESKTOP_BUSY,
    Status.STOPPED,
    Status.GATE_REQUIRED,
)
BLOCKING_ERRORS = ("run_ended", "login_attempt_limit")
CHOICE_ROLES = ("checkbox", "radio", "switch", "option", "slider")
"""The roles of controls whose click only sets a value in a form."""
_SAVE_LABELS = Phrases(
    ["save, apply, store, update, create, publish, speichern, enregistrer, guardar", "保存"]
)

ChooseMove = Callable[[str], Awaitable[Move]]
"""Takes the text of the screen, and returns the next move."""


@dataclass
class TaskProgress:
    """The state that a task carries from one of its runs to the next."""

    moves_left: int
    scope: TaskScope = field(default_factory=TaskScope)
    results: list[str] = field(default_factory=list)
    """The outcome of each move so far, as the model is shown it."""
    last_step: Step | None = None


class GoalRunner:
    """Observes, gets a move and performs it, until the goal has a verdict."""

    def __init__(
        self, run: Run, runs: RunManager, caller: Caller, user: UserChannel, progress: TaskProgress
    ) -> None:
        self._run, self._runs, self._caller = run, runs, caller
        self._user, self._progress = user, progress
        self._checker = ResultChecker(run.descriptor)
        self._refused_passes = 0

    @property
    def has_acted(self) -> bool:
        return any(map(_is_effective, self._run.steps))

    async def run(self, choose_move: ChooseMove) -> FinishMove:
        """Returns how the goal ended. The outcome is `pass` only if the run accepted the pass."""
        try:
            finish = await self._loop(choose_move)
        except TaskBlocked as blocked:
            finish = FinishMove(outcome="blocked", summary=str(blocked))
        if finish.outcome != "pass":
            await self._record_verdict(finish)
        return finish

    async def _loop(self, choose_move: ChooseMove) -> FinishMove:
        progress, find, last_error = self._progress, None, ""
        while True:
            observed = await self._run.observe(Observe(find=find))
            progress.scope.note_findings(observed.findings)
            move = await choose_move(text_of(observed.observation))
            # After its last step the model may still finish, but it gets only one try.
            moves_needed = 0 if isinstance(move, FinishMove) else 1
            if progress.moves_left < moves_needed:
                summary = f"The task has used up its steps. {last_error}".strip()
                return FinishMove(outcome="fail", summary=summary)
            progress.moves_left -= 1
            self._user.set_status("running")
            find = move.find if isinstance(move, LookMove) else None
            try:
                if isinstance(move, FinishMove):
                    if move.outcome == "pass":
                        await self._pass(move)
                    return move
                if isinstance(move, ActMove):
                    await self._perform(_as_command(move))
            except (BadInput, Refused) as error:
                if error.code in BLOCKING_ERRORS:
                    raise TaskBlocked(error.message) from error
                last_error = self._run.secrets.redact(error.message)
                progress.results.append(self._run.secrets.redact(text_of(error)))
                if self._refused_passes >= MAX_REFUSED_PASSES:
                    return FinishMove(outcome="fail", summary=last_error)

    async def _pass(self, finish: FinishMove) -> None:
        """Records the verdict `pass`, or raises `Refused` if the steps do not prove it."""
        if finish.expect:
            self._record_step(
                await self._run.check(Check(expect=finish.expect, goal=GOAL_ID), self._caller)
            )
        try:
            verdict = await self._run.preview_verdict(Verdict(goal=GOAL_ID, outcome="pass"))
            reason = self._checker.why_not_done(self._run.steps, verdict)
        except PassRefused as refusal:
            reason = _unresolved_fault(self._run.steps) or refusal.reason
        if reason:
            self._refused_passes += 1
            fix = "Bring the result about and name it in expect, or finish with fail."
            raise Refused("pass_without_effect", f"The task is not done: {reason}.", fix)
        await self._record_verdict(finish)

    async def _record_verdict(self, finish: FinishMove) -> None:
        verdict = Verdict(goal=GOAL_ID, outcome=finish.outcome, summary=finish.summary)
        await self._run.verdict(verdict)

    async def _perform(self, command: Act) -> None:
        before = None
        if self._checker.needs_baselines and not _only_looks(command):
            before = await self._run.baseline()
        step = await self._act(command)
        self._record_step(step)
        if step.approval_id:
            step = await self._resolve_held_request(step.approval_id, command)
            self._record_step(step)
        self._refused_passes = 0
        if before:
            self._checker.note_step(self._run.steps[-1], before, step.changes)

    async def _act(self, command: Act) -> Step:
        """Sends an input. It asks the user at a gate, and uses the foreground if it has to."""
        run, scope, url = self._run, self._progress.scope, None
        if run.descriptor.has_pages:
            url = resolve_url(command.url, run.url, self._caller) if command.url else run.url
        approval: Approval | None = None

        async def ask(pending: Approval) -> bool:
            nonlocal approval
            approval = pending
            await self._user.wait_for_decision(pending)
            return True

        concern = scope.why_gated(command, url)
        step = await act_and_ask(run, command, self._runs.approvals, self._caller, ask, concern)
        if approval is None:
            if step.status is Status.FOREGROUND_REQUIRED and not command.foreground:
                return await self._act(replace(command, foreground=True))
        elif approval.state == "denied":
            self._report_last_step()
            raise TaskBlocked.declined(approval.action)
        elif approval.state == "used":
            scope.widen(command, url)
        return step

    async def _resolve_held_request(self, approval_id: str, command: Act) -> Step:
        """Sends or drops a held request as the user decides. The model has no say in it."""
        accept = Act(action="accept", goal=GOAL_ID, timeout=command.timeout)
        try:
            await self._user.require_grant(self._runs.approvals.get(approval_id))
        except TaskBlocked:
            await self._run.act(replace(accept, action="dismiss"), self._caller)
            self._report_last_step()
            raise
        expect = tuple(each for each in command.expect if not Condition.parse(each).is_about_target)
        return await self._act(replace(accept, approval=approval_id, expect=expect))

    def _record_step(self, step: Step) -> None:
        """Keeps a step for the next prompt. Raises `TaskBlocked` if its status ends the task."""
        self._report_last_step()
        if step.status in BLOCKING_STATUSES:
            raise TaskBlocked(step.reason)
        self._progress.last_step = step
        self._progress.scope.note_findings(step.findings)
        self._progress.results.append(text_of(replace(step, observation=None)))

    def _report_last_step(self) -> None:
        self._caller.progress(str(self._runs.board.run(self._run.began.run_id).steps[-1]))


class ResultChecker:
    """Checks that the last effective step brought about a result that was not there at the start.

    The model writes its own conditions, so a pass that the run accepts does not show that.
    """

    def __init__(self, descriptor: SurfaceDescriptor) -> None:
        # An exit code and the disk are evidence that the model does not choose.
        self.needs_baselines = not descriptor.works_in_folder
        self._has_pages = descriptor.has_pages
        self._start: Baseline | None = None
        self._last: tuple[int, Baseline] | None = None
        """The number of the last effective step, and the app as it was before that step."""

    def note_step(self, step: StepEntry, before: Baseline, changes: list[Change]) -> None:
        if _is_effective(step):
            self._start = self._start or before
            self._last = step.answer.step, before
            for baseline in (self._start, before):
                baseline.note(changes)

    def why_not_done(self, steps: Sequence[StepEntry], verdict: VerdictEntry) -> str | None:
        """Returns why the task is not done, or None if it is done or has only looked."""
        if fault := _unresolved_fault(steps):
            return fault
        if not self._last:
            return None
        number, before = self._last
        last, *later = (step for step in steps if step.answer.step >= number)
        results = [*_step_results(before, last, later), *_goal_results(before, last, verdict)]
        results = [each for each in results if self._was_false_at_start(each, before, last)]
        if _only_enters_value(last):
            if any(_is_save_button(line.element) for line in before.view.lines):
                return f"step {number} only entered a value, and its form was not sent"
            if self._has_pages:
                results = [each for each in results if not _echoes_input(each, last)]
        if not results:
            return f"no condition was false at the start and brought about by step {number}"
        return None

    def _was_false_at_start(self, condition: Condition, before: Baseline, last: StepEntry) -> bool:
        assert self._start
        # Text that was removed from a later page could not be seen from the first one.
        if condition.kind == "no-text" and before.view.url != self._start.view.url:
            return True
        return self._start.was_false(condition, last.answer.target, is_of_next_input=True)


def _as_command(move: ActMove) -> Act:
    if (kind := spec_of(move.action).kind) in FORBIDDEN_INPUTS:
        raise BadInput("usage", f"The agent may not use {move.action}.", "Use the app's controls.")
    is_slow = kind in (InputKind.COMMAND, InputKind.FILES)
    return Act(**asdict(move), goal=GOAL_ID, timeout=MAX_TIMEOUT if is_slow else STEP_SECONDS)


def _only_looks(act: Act) -> bool:
    return spec_of(act.action).only_looks or act.action == "reload"


def _is_effective(step: StepEntry) -> bool:
    """Tells whether a step tried to do the task. Enter and shortcuts count even with no effect."""
    if not step.act or not is_input(step) or _only_looks(step.act):
        return False
    key = (step.act.key or "").lower()
    return not is_noop(step) or key in ("enter", "return") or "+" in key


def _unresolved_fault(steps: Sequence[StepEntry]) -> str | None:
    """Describes the first step that failed or did nothing, and has not worked since."""
    # A failure counts even if the model expected it.
    judged = [
        replace(step, answer=replace(step.answer, status=Status.UNEXPECTED, conditions=[]))
        if step.answer.failure
        else step
        for step in steps
    ]
    for step in unresolved_app_faults(judged):
        answer = step.answer
        action = answer.action
        if answer.target:
            action += f" {quote(answer.target.name, 80)}"
        outcome = "failed" if answer.failure else "did nothing"
        return f"step {answer.step}, {action}, {outcome}, and has not worked since"
    return None


def _step_results(before: Baseline, last: StepEntry, later: list[StepEntry]) -> Iterator[Condition]:
    """Yields the conditions of `last` and of later steps that were false before `last`."""
    yield from before.newly_true(last.answer, is_of_next_input=True)
    for count, step in enumerate(later, 1):
        yield from before.newly_true(step.answer, not any(map(is_input, later[:count])))


def _goal_results(before: Baseline, last: StepEntry, verdict: VerdictEntry) -> list[Condition]:
    """Returns the goal's own conditions that `last` made true."""

    def is_due_to_last(result: ConditionResult) -> bool:
        is_about_target = Condition.parse(result.condition).is_about_target
        return is_about_target or (result.false_before or 0) >= last.answer.step

    answer = replace(last.answer, conditions=list(filter(is_due_to_last, verdict.done_when)))
    return before.newly_true(answer, is_of_next_input=True)


def _only_enters_value(step: StepEntry) -> bool:
    """Tells whether a step set a field's value without submitting it."""
    act, target = step.act, step.answer.target
    assert act
    role = target.role if target else ""
    if has_reached_server(step) or (act.text or "").endswith("\n") or role == "searchbox":
        return False
    spec = spec_of(act.action)
    return spec.prefers == "field" or spec.kind is InputKind.UPLOAD or role in CHOICE_ROLES


def _is_save_button(element: Element) -> bool:
    name = element.name
    return element.role == "button" and bool(
        is_submit_like(name) or _SAVE_LABELS.search(fold_accents(normalize(name)))
    )


def _echoes_input(condition: Condition, step: StepEntry) -> bool:
    """Tells whether a condition only finds the typed text, which does not show that it is saved."""
    typed = (step.act and step.act.text) or ""
    return condition.kind == "value" or (
        condition.kind in ("text", "contains") and (condition.operand or "") in typed
    )
