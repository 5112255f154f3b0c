"""In strict mode, puts a closed gate to the person, if the caller's front can reach one."""

import asyncio
from contextlib import suppress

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
from skfiy.model.steps import Status, Step
from skfiy.policy.approvals import APPROVAL_SECONDS, Approvals
from skfiy.policy.credentials import Credentials
from skfiy.policy.file import MODE_VARIABLE
from skfiy.policy.origins import default_owner
from skfiy.policy.rules import Policy

STOP_SECONDS = 0.1
"""How soon an open question is withdrawn after a `stop`."""


async def act(run: Run, command: Act, approvals: Approvals, caller: Caller) -> Step:
    """After the person's answer the action is tried anew, so its target is checked again."""
    if not caller.ask or run.began.mode != "strict":
        return await run.act(command, caller)
    command, stops = replace(command, wait_approval=None), run.stops
    step = await run.act(command, caller)
    if step.status is not Status.GATE_REQUIRED or not step.approval_id:
        return step
    approval = approvals.get(step.approval_id)
    if approval.state == "pending":
        question = f"skfiy asks to:\n\n{approval.action}\n\nIt is gated: {approval.reason}."
        asking = asyncio.ensure_future(caller.ask(question))
        try:
            while not asking.done() and run.stops == stops and approval.state == "pending":
                await asyncio.wait([asking], timeout=STOP_SECONDS)
                approvals.get(approval.id)  # Lets it expire.
        except asyncio.CancelledError:
            approvals.expire(approval.id)
            raise
        finally:
            asking.cancel()
        if run.stops != stops or not asking.done() or (decision := asking.result()) is None:
            return step
        if approval.state == "pending":
            approvals.decide(approval.id, decision)
        elif not decision:
            return step
    return await run.act(replace(command, approval=approval.id), caller)


async def admit(command: Begin, home: Home, caller: Caller) -> None:
    """A tool's caller cannot leave the strict mode that its server was started in.

    Some of `begin`'s arguments would let it, so they need the person too.
    """
    if not caller.is_model or Policy(home, caller).mode() != "strict":
        return
    secrets = secrets_of(command, Credentials.load(command, caller))
    if not (wishes := " and ".join(_loosenings(command, caller, secrets))):
        return
    decision = None
    if caller.ask:
        with suppress(TimeoutError):
            async with asyncio.timeout(APPROVAL_SECONDS):
                decision = await caller.ask(f"skfiy asks to:\n\n{wishes}")
    if decision is False:
        fix = "Do not try another way; tell the user."
        raise Refused("declined", f"A person declined to {wishes}.", fix)
    if decision is None:
        message = (
            f"{MODE_VARIABLE} or the policy sets strict mode, in which only a person may {wishes}."
        )
        fix = "Drop --launch, --owner and --allow-foreground, and use an app that is running."
        raise Refused("needs_person", message, fix)


def _loosenings(command: Begin, caller: Caller, secrets: Secrets) -> list[str]:
    def shown(text: str) -> str:
        # Whole, so that nothing can hide behind a cut.
        return quote(redacted := secrets.redact_command(text), len(redacted))

    passed = [f"pass it the variable {shown(name)}" for name in command.launch_env]
    descriptor = descriptor_of(choose_surface(command, caller))
    if descriptor.starts_shell:
        wishes = ["open a shell", *passed] if passed else []
    else:
        wishes = [f"run the command {shown(command.launch)}", *passed] if command.launch else []
    wishes += ["use the real pointer and keyboard"] * command.allow_foreground
    if descriptor.works_in_folder:
        return wishes
    try:
        _, url = locate(command, caller)
    except BadInput:  # `begin` reports it, and starts nothing.
        return []
    owner = command.owner or default_owner(url, launched=command.launch is not None)
    if owner == "yours" and default_owner(url, launched=False) != "yours":
        wishes.append(f"treat {shown(url)} as the user's own app, where only destroying is gated")
    return wishes
