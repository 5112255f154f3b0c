"""Takes one step in a run of its own, for commands such as `terminal run` and `files move`."""

from dataclasses import replace
from typing import NamedTuple

from skfiy.core import consent
from skfiy.core.runs import RunManager
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, End
from skfiy.model.errors import Fault
from skfiy.model.steps import Finding, Step


class SingleStepResult(NamedTuple):
    step: Step
    run_id: str
    run_dir: str
    report: str | None
    """The report's path. If it could not be written, this is None and a finding says why."""
    is_left_open: bool = False


async def run_single_step(
    begin: Begin, act: Act, runs: RunManager, caller: Caller
) -> SingleStepResult:
    """Begins a run, performs the action, and ends the run unless its command is still running.

    An approval outlives the run that asked for it, and passes to the run that repeats the action.
    """
    owner, caller, approvals = caller, replace(caller, is_single_step=True), runs.approvals
    begun, step, report, stays = await runs.begin(begin, caller), None, None, False
    try:
        if act.approval:
            approvals.adopt(act.approval, begun.run_id)
        step = await consent.act(runs.find(begun.run_id, caller), act, approvals, caller)
        if step.approval_id:
            approvals.get(step.approval_id).kept_for = caller.client
        if step.terminal and not step.terminal.is_over and begun.run_id in runs.open_ids:
            runs.keep_open_for(begun.run_id, owner)
            stays = True
    finally:
        approvals.keep_denials(begun.run_id, caller.client)
        try:
            report = None if stays else (await runs.end(End(run=begun.run_id), caller)).report
        except Fault as fault:
            if step:  # Raising would hide what the step did.
                step.findings.append(Finding("other", str(fault)))
    return SingleStepResult(step, begun.run_id, begun.run_dir, report, stays)
