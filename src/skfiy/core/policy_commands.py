"""The gates that wait, and the rules that decide."""

from skfiy.core.operation import Service, Topic
from skfiy.model.caller import Caller
from skfiy.model.dashboard import (
    HostPolicy,
    ResetHosts,
    SetHost,
)
from skfiy.model.policies import (
    CheckPolicy,
    PendingApprovals,
    PolicyChecked,
    PolicyShown,
    ResetPolicy,
    SetPolicy,
)
from skfiy.model.service import NoArguments

topic = Topic("Gates and policy")


@topic.operation("approvals", "List what waits for a person", read_only=True)
async def approvals(_command: NoArguments, service: Service, _caller: Caller) -> PendingApprovals:
    from skfiy.core import policy_changes

    return policy_changes.waiting(service.runs)


@topic.operation(
    "policy check",
    "Say what the policy decides on a command, an app or a host",
    read_only=True,
    reads_disk=True,
)
async def check_policy(command: CheckPolicy, service: Service, caller: Caller) -> PolicyChecked:
    from skfiy.core import policy_changes

    return policy_changes.check(command, service.runs, caller)


@topic.operation("policy show", "List the rules", read_only=True, reads_disk=True)
async def show_policy(_command: NoArguments, service: Service, caller: Caller) -> PolicyShown:
    from skfiy.core import policy_changes

    return policy_changes.show(service.runs.home, caller)


@topic.operation(
    "policy set", "Set a rule or the mode; only a person loosens", positional=("decision",)
)
async def set_policy(command: SetPolicy, service: Service, caller: Caller) -> PolicyShown:
    from skfiy.core import policy_changes

    shown = await policy_changes.set_(command, service.runs.home, caller)
    service.runs.board.note_setting()
    return shown


@topic.operation("policy reset", "Remove one rule or all, as a person")
async def reset_policy(command: ResetPolicy, service: Service, caller: Caller) -> PolicyShown:
    from skfiy.core import policy_changes

    shown = await policy_changes.reset(command, service.runs.home, caller)
    service.runs.board.note_setting()
    return shown


@topic.operation("chrome policy show", "List the host rules", read_only=True)
async def show_hosts(_command: NoArguments, service: Service, caller: Caller) -> HostPolicy:
    from skfiy.core import policy_changes

    return policy_changes.show_hosts(service.runs.home, caller)


@topic.operation(
    "chrome policy set",
    "Allow, ask about or block a host; only a person loosens",
    positional=("decision",),
)
async def set_host(command: SetHost, service: Service, caller: Caller) -> HostPolicy:
    await set_policy(SetPolicy(decision=command.decision, host=command.host), service, caller)
    return await show_hosts(NoArguments(), service, caller)


@topic.operation("chrome policy reset", "Remove one host rule or all, as a person")
async def reset_hosts(command: ResetHosts, service: Service, caller: Caller) -> HostPolicy:
    from skfiy.core import policy_changes

    if command.host:
        await reset_policy(ResetPolicy(host=command.host), service, caller)
    else:
        await policy_changes.reset_hosts(service.runs.home, caller)
    return await show_hosts(NoArguments(), service, caller)
