"""A run, from `begin` to `end`."""

from skfiy.core.operation import Service, Topic
from skfiy.model.answers import Begun, Finished, GoalResult, Inspected, Observed
from skfiy.model.batches import Batch, Batched
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, Check, End, Inspect, Note, Observe, Verdict
from skfiy.model.errors import BadInput
from skfiy.model.service import AllFinished, Halted, Nothing
from skfiy.model.steps import Finding, Step

topic = Topic("Operate an app")


@topic.operation(
    "begin",
    "Open an app and begin a run",
    positional=("target",),
    destructive=True,  # --launch runs any command.
    tool=True,
    advice="Answers with what is on the screen. End the run when you are done.",
)
async def begin(command: Begin, service: Service, caller: Caller) -> Begun:
    from skfiy.core import consent

    await consent.admit(command, service.runs.home, caller)
    return await service.runs.begin(command, caller)


@topic.operation("observe", "List what is on the screen", read_only=True, tool=True)
async def observe(command: Observe, service: Service, caller: Caller) -> Observed:
    return await service.runs.find(command.run, caller).observe(command)


@topic.operation(
    "inspect",
    "List the run's console messages, requests or tabs",
    positional=("what",),
    read_only=True,
    tool=True,
)
async def inspect(command: Inspect, service: Service, caller: Caller) -> Inspected:
    return await service.runs.find(command.run, caller).inspect(command)


@topic.operation(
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


@topic.operation(
    "batch",
    "Take several steps, up to the first that is not OBSERVED",
    positional=("steps",),
    destructive=True,
    tool=True,
    advice="Each is gated and judged. Aim by name at what an earlier step reveals.",
)
async def batch(command: Batch, service: Service, caller: Caller) -> Batched:
    from skfiy.core.batch import play_batch

    return await play_batch(command, service.runs, caller)


@topic.operation("check", "Wait for conditions, with no input", read_only=True, tool=True)
async def check(command: Check, service: Service, caller: Caller) -> Step:
    return await service.runs.find(command.run, caller).check(command)


@topic.operation(
    "verdict",
    "Judge a goal; a pass needs evidence",
    positional=("goal", "outcome"),
    tool=True,
    advice="Its last step, which names it as goal, must have been OBSERVED. A step that "
    "failed or found a dead control cannot be set aside.",
)
async def verdict(command: Verdict, service: Service, caller: Caller) -> GoalResult:
    return await service.runs.find(command.run, caller).verdict(command)


@topic.operation("note", "Add a finding to the report", tool=True)
async def note(command: Note, service: Service, caller: Caller) -> Finding:
    return await service.runs.find(command.run, caller).note(command)


@topic.operation("end", "Close the run and write its reports", tool=True)
async def end(command: End, service: Service, caller: Caller) -> Finished | AllFinished:
    if not command.all:
        return await service.runs.end(command, caller)
    if command.run:
        raise BadInput("usage", "--all and --run contradict each other.", "Give only one.")
    return AllFinished(await service.runs.end_all(caller))


@topic.operation("stop", "Halt every step under way, and refuse each run's next action", tool=True)
async def stop(_command: Nothing, service: Service, caller: Caller) -> Halted:
    halted = service.runs.stop(caller)
    halted.task_stopped = caller.is_operator and service.agent.stop()
    await service.runs.wait_until_halted(halted.halted)
    return halted
