"""Asks a person to open a closed gate, and then repeats the action with their approval."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from skfiy.core.descriptor import choose_surface, descriptor_of, locate
from skfiy.core.plan import secrets_of
from skfiy.core.run import Run
from skfiy.evidence.redaction import Secrets
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, Refused
from skfiy.model.fixes import Fix, Flag
from skfiy.model.steps import Status, Step
from skfiy.policy.approvals import APPROVAL_SECONDS, Approval, Approvals
from skfiy.policy.credentials import Credentials
from skfiy.policy.file import MODE_VARIABLE
from skfiy.policy.origins import default_owner
from skfiy.policy.rules import Policy

STOP_SECONDS = 0.1
"""How soon an open question is withdrawn after a `stop`."""

AskPerson = Callable[[Approval], Awaitable[bool]]
"""Puts an approval to a person, and returns whether they decided it, either way."""


async def act_and_ask(
    run: Run, command: Act, approvals: Approvals, caller: Caller, ask: AskPerson, concern: str = ""
) -> Step:
    """Performs an action. At a closed gate it asks, then repeats the action with the decision.

    The repeat aims again, so the approval is used only if the target is still the same.
    """
    step = await run.act(command, caller, concern=concern)
    if step.status is not Status.GATE_REQUIRED or not step.approval_id:
        return step
    approval = approvals.get(step.approval_id)
    if not await ask(approval):
        return step
    return await run.act(replace(command, approval=approval.id), caller, concern=concern)


async def act(run: Run, command: Act, approvals: Approvals, caller: Caller) -> Step:
    """Performs an action. In strict mode, a front that can ask a person does so at a gate."""
    if not caller.ask or run.began.mode != "strict":
        return await run.act(command, caller)
    ask = partial(_ask_through_front, run, run.stops, approvals, caller)
    return await act_and_ask(run, replace(command, wait_approval=None), approvals, caller, ask)


async def _ask_through_front(
    run: Run, stops: int, approvals: Approvals, caller: Caller, approval: Approval
) -> bool:
    """Asks the person for an approval, until they decide, it expires or the run is stopped."""
    if approval.state != "pending":
        return True
    assert caller.ask
    question = f"skfiy asks to:\n\n{approval.action}\n\nIt is gated: {approval.reason}."
    asking = asyncio.ensure_future(caller.ask(question))
    try:
        while not asking.done() and run.stops == stops and approval.state == "pending":
            await asyncio.wait([asking], timeout=STOP_SECONDS)
            approvals.get(approval.id)  # Reading an approval makes it expire when it is due.
    except asyncio.CancelledError:
        approvals.expire(approval.id)
        raise
    finally:
        asking.cancel()
    if run.stops != stops or not asking.done() or (decision := asking.result()) is None:
        return False
    if approval.state != "pending":
        return decision
    approvals.decide(approval.id, decision)
    return True


async def confirm_begin(command: Begin, home: Home, caller: Caller) -> None:
    """Asks a person about the arguments of `begin` that would let a model escape strict mode."""
    if not caller.is_model or Policy(home, caller).mode() != "strict":
        return
    secrets = secrets_of(command, Credentials.load(command, caller))
    if not (wanted := " and ".join(_describe_strict_mode_escapes(command, caller, secrets))):
        return
    decision = None
    if caller.ask:
        with suppress(TimeoutError):
            async with asyncio.timeout(APPROVAL_SECONDS):
                decision = await caller.ask(f"skfiy asks to:\n\n{wanted}")
    if decision is False:
        fix = "Do not try another way; tell the user."
        raise Refused("declined", f"A person declined to {wanted}.", fix)
    if decision is None:
        raise Refused(
            "needs_person",
            f"{MODE_VARIABLE} or the policy sets strict mode, in which only a person may {wanted}.",
            Fix(
                "Drop {}, {}, {}, {} and {}, and use an app that is running.",
                *map(Flag, ("launch", "owner", "allow_foreground", "proxy", "grant")),
            ),
        )


def _describe_strict_mode_escapes(command: Begin, caller: Caller, secrets: Secrets) -> list[str]:
    """Describes what this `begin` would do without a gate, such as launching a command."""

    def shown(text: str) -> str:
        # The text is not shortened, so that nothing can hide behind a cut.
        return quote(redacted := secrets.redact_command(text), len(redacted))

    descriptor = descriptor_of(choose_surface(command, caller))
    variables = [f"pass it the variable {shown(name)}" for name in command.launch_env]
    escapes = []
    if descriptor.starts_shell and variables:
        escapes = ["open a shell", *variables]
    elif command.launch and not descriptor.starts_shell:
        escapes = [f"run the command {shown(command.launch)}", *variables]
    if command.allow_foreground:
        escapes.append("use the real pointer and keyboard")
    if command.proxy:
        escapes.append(f"send the browser's traffic through {shown(command.proxy)}")
    if command.grant:
        escapes.append(f"give every site the permission {shown(', '.join(command.grant))}")
    if descriptor.works_in_folder:
        return escapes
    try:
        _, url = locate(command, caller)
    except BadInput:  # `begin` will report the mistake, and start nothing.
        return []
    owner = command.owner or default_owner(url, launched=command.launch is not None)
    if owner == "yours" and default_owner(url, launched=False) != "yours":
        escapes.append(f"treat {shown(url)} as the user's own app, where only destroying is gated")
    return escapes
