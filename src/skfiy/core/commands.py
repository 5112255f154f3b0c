"""The operations on open runs, stored runs and the policy. Handlers import heavy code on use."""

import asyncio
import os

from skfiy.core.operation import Service, Topic
from skfiy.evidence import store
from skfiy.evidence.commands import (
    Audit,
    AuditRun,
    ListRuns,
    PruneResult,
    PruneRuns,
    RunDetails,
    RunList,
    ShowRun,
)
from skfiy.model.answers import (
    BatchResult,
    BeginResult,
    EndAllResult,
    Finished,
    GoalResult,
    InspectResult,
    ObserveResult,
    Ran,
    StopResult,
)
from skfiy.model.caller import Caller
from skfiy.model.commands import (
    Act,
    Batch,
    Begin,
    Check,
    End,
    Eval,
    Inspect,
    Mock,
    NoArguments,
    Note,
    Observe,
    SaveState,
    Verdict,
)
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Fix, Flag
from skfiy.model.policies import (
    CheckPolicy,
    HostPolicy,
    PendingApprovals,
    PolicyChecked,
    PolicyShown,
    ResetHosts,
    ResetPolicy,
    SetHost,
    SetPolicy,
)
from skfiy.model.steps import Finding, Step

runs_topic = Topic("Operate an app")


@runs_topic.operation(
    "begin",
    "Open an app and begin a run",
    positional=("target",),
    destructive=True,  # --launch runs any command.
    tool=True,
    advice="Answers with what is on the screen. End the run when you are done.",
)
async def begin(command: Begin, service: Service, caller: Caller) -> BeginResult:
    from skfiy.core import consent

    await consent.confirm_begin(command, service.runs.home, caller)
    return await service.runs.begin(command, caller)


@runs_topic.operation("observe", "List what is on the screen", read_only=True, tool=True)
async def observe(command: Observe, service: Service, caller: Caller) -> ObserveResult:
    return await service.runs.find(command.run, caller).observe(command)


@runs_topic.operation(
    "inspect",
    "List the run's console messages, requests, tabs or accessibility faults",
    positional=("what",),
    read_only=True,
    tool=True,
)
async def inspect(command: Inspect, service: Service, caller: Caller) -> InspectResult:
    return await service.runs.find(command.run, caller).inspect(command)


@runs_topic.operation(
    "act",
    "Send one input, and learn what came of it",
    positional=("action",),
    destructive=True,
    tool=True,
    advice="Aim with ref, name or at. The answer starts with a status and lists what changed. "
    "Only OBSERVED is a success. After UNEXPECTED, NO_EFFECT, UNPROVEN or UNSETTLED the input "
    "was sent, so do not simply repeat it; after any other status it was not. UNPROVEN may have "
    "worked: prove it by a later condition. An error or a failed request is UNEXPECTED, unless "
    "you expect failure. UNSETTLED with an approvalId holds a DELETE: accept it, with a gate, or "
    "dismiss it.",
)
async def act(command: Act, service: Service, caller: Caller) -> Step:
    from skfiy.core import consent

    run = service.runs.find(command.run, caller)
    return await consent.act(run, command, service.runs.approvals, caller)


@runs_topic.operation(
    "batch",
    "Take several steps, up to the first that is not OBSERVED",
    positional=("steps",),
    destructive=True,
    tool=True,
    advice="Each is gated and judged. Aim by name at what an earlier step reveals.",
)
async def batch(command: Batch, service: Service, caller: Caller) -> BatchResult:
    from skfiy.core.player import play_batch

    return await play_batch(command, service.runs, caller)


# It is not marked as read-only, since its gate can let a `command=` do anything.
@runs_topic.operation(
    "check", "Wait for conditions, with no input", advice="Aim as in act.", tool=True
)
async def check(command: Check, service: Service, caller: Caller) -> Step:
    return await service.runs.find(command.run, caller).check(command, caller)


@runs_topic.operation(
    "state save",
    "Write the run's cookies and site storage to a file, for a later run",
    positional=("file",),
)
async def save_state(command: SaveState, service: Service, caller: Caller) -> Step:
    step = Act(
        action="save-state",
        to=command.file,
        run=command.run,
        gate=command.gate,
        approval=command.approval,
        wait_approval=command.wait_approval,
    )
    return await act(step, service, caller)


@runs_topic.operation(
    "eval", "Read a page with a script; it proves nothing", destructive=True, tool=True
)
async def evaluate(command: Eval, service: Service, caller: Caller) -> Ran | Step:
    if command.write:
        return Ran.unless_failed(await act(command.as_action(), service, caller))
    run = service.runs.find(command.run, caller)
    return Ran.unless_failed(await run.take_aside(command, caller))


@runs_topic.operation("mock", "Answer requests in place of the server", tool=True)
async def mock(command: Mock, service: Service, caller: Caller) -> Ran | Step:
    run = service.runs.find(command.run, caller)
    return Ran.unless_failed(await run.take_aside(command, caller))


@runs_topic.operation(
    "verdict",
    "Judge a goal; a pass needs evidence",
    positional=("goal", "outcome"),
    tool=True,
    advice="Its last step, which names it as goal, must have been OBSERVED. A step that "
    "failed or found a dead control cannot be set aside.",
)
async def verdict(command: Verdict, service: Service, caller: Caller) -> GoalResult:
    return await service.runs.find(command.run, caller).verdict(command)


@runs_topic.operation("note", "Add a finding to the report", tool=True)
async def note(command: Note, service: Service, caller: Caller) -> Finding:
    return await service.runs.find(command.run, caller).note(command)


@runs_topic.operation("end", "Close the run and write its reports", tool=True)
async def end(command: End, service: Service, caller: Caller) -> Finished | EndAllResult:
    if not command.all:
        return await service.runs.end(command, caller)
    if command.run:
        message = Fix("{} and {} contradict each other.", Flag("all"), Flag("run"))
        raise BadInput("usage", message, "Give only one.")
    return EndAllResult(await service.runs.end_all(caller))


@runs_topic.operation(
    "stop", "Halt every step under way, and refuse each run's next action", tool=True
)
async def stop(_command: NoArguments, service: Service, caller: Caller) -> StopResult:
    halted = service.runs.stop(caller)
    halted.task_stopped = caller.is_operator and service.agent.stop()
    await service.runs.wait_until_halted(halted.halted)
    return halted


stored_runs_topic = Topic("Stored runs")


@stored_runs_topic.operation("runs list", "List the stored runs", read_only=True, reads_disk=True)
async def list_runs(command: ListRuns, service: Service, _caller: Caller) -> RunList:
    runs = service.runs
    return await asyncio.to_thread(store.list_runs, runs.home.runs, command.limit, runs.ids_in_use)


@stored_runs_topic.operation(
    "runs show", "Show a stored run", positional=("id",), read_only=True, reads_disk=True
)
async def show_run(command: ShowRun, service: Service, _caller: Caller) -> RunDetails:
    runs = service.runs
    return await asyncio.to_thread(store.show_run, runs.home.runs, command.id, runs.ids_in_use)


@stored_runs_topic.operation(
    "runs prune", "Remove stored runs", positional=("ids",), destructive=True
)
async def prune_runs(command: PruneRuns, service: Service, _caller: Caller) -> PruneResult:
    runs = service.runs
    return await asyncio.to_thread(store.prune_runs, runs.home.runs, command, runs.ids_to_end)


@stored_runs_topic.operation(
    "audit",
    "Check that a run's evidence is whole",
    positional=("run_dir",),
    read_only=True,
    reads_disk=True,
)
async def audit(command: AuditRun, service: Service, caller: Caller) -> Audit:
    from skfiy.evidence.audit import audit

    given, by_id = caller.path(command.run_dir), service.runs.home.runs / command.run_dir
    is_id = "/" not in command.run_dir and not os.path.exists(given) and os.path.isdir(by_id)
    return await asyncio.to_thread(audit, by_id if is_id else given)


policy_topic = Topic("Gates and policy")


@policy_topic.operation("approvals", "List what waits for a person", read_only=True)
async def approvals(_command: NoArguments, service: Service, _caller: Caller) -> PendingApprovals:
    from skfiy.core import policy_changes

    return policy_changes.list_pending_approvals(service.runs)


@policy_topic.operation(
    "policy check",
    "Say what the policy decides on a command, an app or a host",
    read_only=True,
    reads_disk=True,
)
async def check_policy(command: CheckPolicy, service: Service, caller: Caller) -> PolicyChecked:
    from skfiy.core import policy_changes

    return policy_changes.check_policy(command, service.runs, caller)


@policy_topic.operation("policy show", "List the rules", read_only=True, reads_disk=True)
async def show_policy(_command: NoArguments, service: Service, caller: Caller) -> PolicyShown:
    from skfiy.core import policy_changes

    return policy_changes.show_policy(service.runs.home, caller)


@policy_topic.operation(
    "policy set", "Set a rule or the mode; only a person loosens", positional=("decision",)
)
async def set_policy(command: SetPolicy, service: Service, caller: Caller) -> PolicyShown:
    from skfiy.core import policy_changes

    shown = await policy_changes.set_policy(command, service.runs.home, caller)
    service.runs.board.note_setting_change()
    return shown


@policy_topic.operation("policy reset", "Remove one rule or all, as a person")
async def reset_policy(command: ResetPolicy, service: Service, caller: Caller) -> PolicyShown:
    from skfiy.core import policy_changes

    shown = await policy_changes.reset_policy(command, service.runs.home, caller)
    service.runs.board.note_setting_change()
    return shown


@policy_topic.operation("chrome policy show", "List the host rules", read_only=True)
async def show_hosts(_command: NoArguments, service: Service, caller: Caller) -> HostPolicy:
    from skfiy.core import policy_changes

    return policy_changes.show_hosts(service.runs.home, caller)


@policy_topic.operation(
    "chrome policy set",
    "Allow, ask about or block a host; only a person loosens",
    positional=("decision",),
)
async def set_host(command: SetHost, service: Service, caller: Caller) -> HostPolicy:
    await set_policy(SetPolicy(decision=command.decision, host=command.host), service, caller)
    return await show_hosts(NoArguments(), service, caller)


@policy_topic.operation("chrome policy reset", "Remove one host rule or all, as a person")
async def reset_hosts(command: ResetHosts, service: Service, caller: Caller) -> HostPolicy:
    from skfiy.core import policy_changes

    if command.host:
        await reset_policy(ResetPolicy(host=command.host), service, caller)
    else:
        await policy_changes.reset_hosts(service.runs.home, caller)
    return await show_hosts(NoArguments(), service, caller)
