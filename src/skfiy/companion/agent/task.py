"""Runs one request to the agent, from its plan to its outcome.

A plain request, such as "run pwd", is matched by a pattern and needs no model.
"""

import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

from skfiy.companion.agent import protocol
from skfiy.companion.agent.approval import TaskBlocked, UserChannel
from skfiy.companion.agent.goal import GOAL_ID, ChooseMove, GoalRunner, TaskProgress
from skfiy.companion.agent.protocol import (
    FinishMove,
    OperateIntent,
    ReplyT,
    ScreenshotIntent,
    SuperviseIntent,
)
from skfiy.companion.agent.providers import provider_for
from skfiy.core.operation import Service
from skfiy.core.text import text_of
from skfiy.model.activity import AgentTask, Ask, TaskStatus
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, End, TerminalApp
from skfiy.model.desktop import TakeScreenshot
from skfiy.model.elements import quote, shorten
from skfiy.model.errors import Refused, SkfiyError
from skfiy.model.steps import Status
from skfiy.policy.rules import Policy
from skfiy.surfaces.native.commands import screenshot
from skfiy.surfaces.terminal.commands import Supervise, supervise

STATUS_OF_PROPOSAL: dict[type, TaskStatus] = {
    protocol.Answer: "answered",
    protocol.Question: "question",
    protocol.Refuse: "refused",
}
STATUS_OF_VERDICT: dict[str, TaskStatus] = {"pass": "done", "fail": "failed", "blocked": "blocked"}

_PLEASE = re.compile(r"^(please,? |请|帮我)+", re.IGNORECASE)
_TERMINAL = r"(?:(?P<via>ghostty|xterm)|(?:a |the )?terminal|终端)"
_SCREENSHOT_PATTERNS = (
    r"(?:take )?(?:a )?screenshot(?: of (?:the screen|my screen|(?P<app>.+?)))?[.!]?",
    r"截(?:个|一?张)?(?:图|屏)。?",
)
_SUPERVISE_PATTERNS = (
    r"(?:supervise |监督 ?)(?:the )?(?:tmux )?(?:session )?(?P<session>[\w-]+)[.。]?",
)
_COMMAND_PATTERNS = (
    rf"(?:run|execute) (?P<line>.+?) in {_TERMINAL}[.!]?",
    rf"在 ?{_TERMINAL} ?[里中]?(?:运行|执行) ?(?P<line>.+?)。?",
    r"(?:run|execute) (?P<line>`[^`]+`)[.!]?",
    r"\$ (?P<line>.+)",
    r"(?:run |execute |运行 ?|执行 ?)(?P<line>.+)",
    # No sentence starts with the name of one of these programs.
    r"(?P<line>(?:pwd|ls|mkdir)(?: .+)?)",
)


class ShellIntent(NamedTuple):
    """A command line that the user gave word for word, and the terminal app to run it in."""

    line: str
    via: TerminalApp | None


class TaskOutcome(NamedTuple):
    status: TaskStatus
    message: str


class TaskRunner:
    """Gets a plan for a request, and carries out its intents in order."""

    def __init__(self, task: AgentTask, command: Ask, service: Service, caller: Caller) -> None:
        self._task, self._unredacted_request = task, command.request
        self._service, self._runs, self._caller = service, service.runs, caller
        self._user = UserChannel(task, service.runs, caller, command.wait_approval)
        self._policy = Policy(service.runs.home, caller)
        self._progress = TaskProgress(command.budget)

    async def run(self, history: Sequence[AgentTask]) -> None:
        """Runs the task, and gives it a final status however it ends."""
        outcome = TaskOutcome("failed", "skfiy itself has failed.")
        try:
            outcome = await self._handle_request(history)
        except TaskBlocked as blocked:
            outcome = TaskOutcome("blocked", str(blocked))
        except Refused as refusal:
            outcome = TaskOutcome("blocked", refusal.message)
        except SkfiyError as error:
            outcome = TaskOutcome("failed", str(error))
            raise
        finally:
            self._user.set_status(outcome.status, self._runs.redact(outcome.message, self._caller))

    async def _handle_request(self, history: Sequence[AgentTask]) -> TaskOutcome:
        if intent := parse_plain_request(self._unredacted_request, self._caller.env):
            return await self._run_intents([intent])
        system = "macOS" if sys.platform == "darwin" else "Linux"
        prompt = protocol.plan_prompt(self._task.request, history, system)
        proposal = (await self._ask_model(prompt, protocol.PlanReply)).proposal
        if isinstance(proposal, protocol.Plan):
            return await self._run_intents(proposal.intents)
        if isinstance(proposal, protocol.Recall):
            self._task.is_from_screen = True
            prompt = protocol.recall_prompt(self._task.request, history)
            proposal = (await self._ask_model(prompt, protocol.RecallReply)).proposal
        return TaskOutcome(STATUS_OF_PROPOSAL[type(proposal)], proposal.text)

    async def _ask_model(self, prompt: protocol.Prompt, reply_type: type[ReplyT]) -> ReplyT:
        self._user.set_status("thinking")
        return await provider_for(self._caller).propose(prompt, reply_type)

    async def _run_intents(
        self, intents: Sequence[protocol.PlannedIntent | ShellIntent]
    ) -> TaskOutcome:
        self._task.is_from_screen = True
        outcomes: list[TaskOutcome] = []
        for intent in intents:
            self._user.set_status("running")
            outcome = await self._run_intent(intent)
            outcomes.append(outcome)
            if outcome.status in ("failed", "blocked"):
                break
            self._progress.results.append(f"An earlier goal ended: {outcome.message}")
        status = outcomes[-1].status
        if status == "answered" and any(each.status == "done" for each in outcomes):
            status = "done"
        return TaskOutcome(status, "\n\n".join(each.message for each in outcomes))

    async def _run_intent(self, intent: protocol.PlannedIntent | ShellIntent) -> TaskOutcome:
        match intent:
            case ShellIntent(line, via):
                begin = Begin(surface="terminal", via=via, goal=_goal_argument(f"Run {line}"))
                return await self._run_goal(begin, partial(self._next_shell_move, line))
            case ScreenshotIntent(app=app):
                folder = self._runs.home.root / "screenshots"
                folder.mkdir(0o700, exist_ok=True)
                caller = replace(self._caller, directory=folder)
                saved = await screenshot(TakeScreenshot(app=app), self._service, caller)
                return TaskOutcome("answered", f"The screenshot is {saved.path}")
            case SuperviseIntent(session=session):
                await self._authorize_app("tmux", f"read the tmux session {quote(session)}")
                report = await supervise(Supervise(session=session), self._service, self._caller)
                return TaskOutcome("answered", text_of(report))
            case OperateIntent():
                begin = await self._authorized_begin(intent)
                return await self._run_goal(begin, partial(self._next_model_move, intent))

    async def _authorized_begin(self, intent: OperateIntent) -> Begin:
        """Returns the intent's `begin` command, once the policy or the user has allowed its app."""
        begin = Begin(
            target=intent.target,
            goal=_goal_argument(intent.goal),
            done_when=tuple(f"{GOAL_ID}:{condition}" for condition in intent.done_when),
        )
        if intent.surface != "app":
            begin.surface = intent.surface
        elif line := intent.launch:
            # An app that the agent launches is not the user's own, so all gates apply to it.
            begin.target, begin.launch, begin.owner = None, line, "third-party"
            decision = self._policy.command(line, self._caller.directory)
            action = f"start {quote(line, len(line))}"
            await self._user.authorize(action, decision, self._policy.mode())
        else:
            begin.surface, name = "native", intent.target or ""
            await self._authorize_app(name, f"read and operate the app {quote(name)}")
        return begin

    async def _authorize_app(self, name: str, action: str) -> None:
        await self._user.authorize(action, self._policy.app([name]), self._policy.mode())

    async def _run_goal(self, begin: Begin, choose_move: ChooseMove) -> TaskOutcome:
        runs, caller, scope = self._runs, self._caller, self._progress.scope
        begun = await runs.begin(begin, caller)
        try:
            self._task.runs.append(runs.board.run(begun.run_id))
            run = runs.find(begun.run_id, caller)
            scope.allow_sites(run.began.url, run.url)
            scope.note_findings(begun.findings)
            is_running_app = run.descriptor.is_desktop_app and not begin.launch
            if is_running_app and self._user_approved_app(begin.target or ""):
                run.admit_app()
            runner = GoalRunner(run, runs, caller, self._user, self._progress)
            finish = await runner.run(choose_move)
        finally:
            await runs.end(End(run=begun.run_id), caller)
        status = STATUS_OF_VERDICT[finish.outcome]
        if status == "done" and not runner.has_acted:
            status = "answered"
        return TaskOutcome(status, run.secrets.redact(finish.summary))

    def _user_approved_app(self, name: str) -> bool:
        """Tells whether `_authorize_app` had to ask the user. It would have raised on a no."""
        return self._policy.app([name]).decision == "ask" and self._policy.mode() != "bypass"

    async def _next_model_move(self, intent: OperateIntent, screen: str) -> protocol.Move:
        results, moves_left = self._progress.results, self._progress.moves_left
        prompt = protocol.move_prompt(self._task.request, intent, results, screen, moves_left)
        return (await self._ask_model(prompt, protocol.MoveReply)).proposal

    async def _next_shell_move(self, line: str, _screen: str) -> protocol.Move:
        """Takes the model's place for a plain command: runs it once, and then finishes."""
        step, results = self._progress.last_step, self._progress.results
        if not results:
            return protocol.ActMove(action="run", text=line, expect=("exit=0",))
        if step and step.status is Status.OBSERVED and len(results) == 1:
            output = step.terminal.output.strip() if step.terminal else ""
            return FinishMove(outcome="pass", summary=output or "It ended with exit code 0.")
        if step and (terminal := step.terminal):
            return FinishMove(outcome="fail", summary=f"{terminal.output}\n({terminal})".strip())
        return FinishMove(outcome="fail", summary=results[-1])


def _goal_argument(title: str) -> tuple[str]:
    return (f"{GOAL_ID}={shorten(title, 200)}",)


def parse_plain_request(
    request: str, env: Mapping[str, str]
) -> ShellIntent | ScreenshotIntent | SuperviseIntent | None:
    """Returns the intent of a request that needs no model, or None for any other request."""
    text = _PLEASE.sub("", request.strip().replace("\xa0", " "))
    if (groups := _match(_SCREENSHOT_PATTERNS, text)) is not None:
        app = groups.get("app")
        is_app_name = not app or re.fullmatch(r"[\w.-]+( [A-Z]\w*)*", app)
        return ScreenshotIntent(app=app) if is_app_name else None
    if groups := _match(_SUPERVISE_PATTERNS, text):
        return SuperviseIntent(session=groups["session"])
    if not (groups := _match(_COMMAND_PATTERNS, text)):
        return None
    line = groups["line"].strip()
    if quoted := re.fullmatch(r"`([^`]+)`|“([^“”]+)”", line):
        line = quoted[1] or quoted[2]
    elif not (text.startswith("$") or _starts_with_program(line, env)):
        return None  # It is a sentence, such as "run the tests in a terminal".
    return ShellIntent(line, cast(TerminalApp | None, groups.get("via", "").lower() or None))


def _starts_with_program(line: str, env: Mapping[str, str]) -> bool:
    first = next(iter(line.split()), "")
    return "/" in first or bool(shutil.which(first, path=env.get("PATH")))


def _match(patterns: tuple[str, ...], text: str) -> dict[str, str] | None:
    """Returns the non-empty named groups of the first pattern that matches the whole text."""
    for pattern in patterns:
        if match := re.fullmatch(pattern, text, re.IGNORECASE):
            return {name: value for name, value in match.groupdict().items() if value}
    return None
