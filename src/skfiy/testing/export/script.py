"""Decides which of a stored run's steps belong in a test, and groups them by goal."""

from dataclasses import dataclass, field
from pathlib import Path

from skfiy.core.descriptor import descriptor_of
from skfiy.evidence.proof import FAILED_STATUSES, has_failed, is_noop, unresolved_failures
from skfiy.model.actions import InputKind, actions_of
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin, GateClaim, command_lines
from skfiy.model.elements import shorten
from skfiy.model.entries import StepEntry
from skfiy.model.steps import Status
from skfiy.testing.commands import Export
from skfiy.testing.export.asides import add_asides
from skfiy.testing.export.steps import (
    TAKEN,
    ScriptStep,
    build_script_steps,
    rebased_condition,
    repeatable_condition,
)
from skfiy.testing.export.stored_run import StoredRun, not_repeatable_error
from skfiy.testing.export.timeouts import allow_time
from skfiy.testing.scenario import MAX_TITLE

GATE_CLAIMS: dict[str, GateClaim] = {"requested": "requested", "created": "created"}
"""The claims that a test repeats. A gate that was opened in another way becomes `approved`."""
MAY_TIME_OUT = "outlasted its time limit and may do so again, so the next steps must prove it"
MUST_BE_HELD = "had its DELETE held, and the test needs that to happen again"
MAY_BE_UNPROVEN = "was UNPROVEN and may be so again; a later condition proves it"
NEVER_SETTLED = "did not settle in the run, and the test needs it to, as it ends a goal"
NEEDS_PROOF = "was UNPROVEN, so the test fails here until the step has a condition that proves it"


@dataclass
class ScriptGoal:
    """Consecutive steps that serve one goal."""

    id: str
    title: str
    steps: list[ScriptStep]
    done_when: list[str] = field(default_factory=list)

    @property
    def is_original(self) -> bool:
        """Whether the stored run had this goal, as opposed to one made up for the test."""
        return self.id == self.steps[0].entry.goal


@dataclass
class Script:
    """A test that was made from a run, before it is written in a format."""

    run_id: str
    begin: Begin
    is_on_files: bool
    has_paths: bool
    """Whether the test has paths that are relative to its own file."""
    goals: list[ScriptGoal]
    notes: list[str]
    """The warnings that belong to no step."""

    @property
    def steps(self) -> list[ScriptStep]:
        return [step for goal in self.goals for step in goal.steps]

    @property
    def caveats(self) -> list[str]:
        return [*self.notes, *(line for step in self.steps for line in step.caveat_sentences)]


def make_script(stored: StoredRun, command: Export, caller: Caller, base: Path) -> Script:
    """Makes a test of the run, with its paths relative to `base`."""
    began, begin = stored.began, stored.begin_command(command.target, caller, base)
    steps = _select_steps(build_script_steps(stored, base), stored)
    allow_time(begin, steps)
    for step in steps:
        _add_gate_claim_or_caveat(step, command.open_gates)
    goals = group_by_goal(steps, stored)
    for goal in goals:
        _expect_observed(goal.steps[-1])
        goal.done_when = [rebased_condition(each, stored, base) for each in goal.done_when]
    asides = add_asides(steps, stored, base)
    has_paths = bool(
        begin.launch
        or begin.credentials_file
        or any(entry.mock and entry.mock.file for entry in stored.steps)
        or begin.storage_state
        or began.url.startswith("file:")
        or any(command_lines(each.done_when) for each in goals)
        or any(command_lines(step.command.expect) for step in steps)
        or any(step.verb in (*actions_of(InputKind.UPLOAD), "save-state") for step in steps)
    )
    notes = _describe_omissions(stored, steps, asides)
    for label in stored.stable.secrets_in(
        f"{begin.target} {begin.launch} {begin.proxy} {begin.header}"
    ):
        notes.append(f"It begins with a redacted {label}, from {stored.variable_of(label)}.")
    if began.command.allow_foreground and command.open_gates:
        begin.allow_foreground = True
    elif began.command.allow_foreground and not begin.allow_foreground:
        notes.append("The run could use the real pointer. The test may not, without --open-gates.")
    descriptor = descriptor_of(began.surface)
    is_on_files = descriptor.works_in_folder and not descriptor.starts_shell
    return Script(began.run_id, begin, is_on_files, has_paths, goals, notes)


def group_by_goal(steps: list[ScriptStep], stored: StoredRun) -> list[ScriptGoal]:
    """Groups consecutive steps by goal. Only a goal's last group gets its id and conditions."""
    originals = {goal.id: goal for goal in stored.record.goals}
    goal_ids = [step.entry.goal for step in steps]
    groups: list[tuple[str | None, list[ScriptStep]]] = []
    for index, step in enumerate(steps):
        # A step with no goal, between two steps of one goal, goes with them.
        upcoming = next(filter(None, goal_ids[index:]), None)
        if step.verb == "eval" and not goal_ids[index]:  # A script alone could not pass.
            goal_ids[index] = upcoming
        if groups and groups[-1][0] in (goal_ids[index], upcoming):
            groups[-1][1].append(step)
        else:
            groups.append((goal_ids[index], [step]))
    last_group = dict(groups)
    goals = []
    for id, group in groups:
        first, last = group[0].number, group[-1].number
        span = f"Step {first}" if first == last else f"Steps {first} to {last}"
        title = shorten(" ".join(originals[id].title.split()), MAX_TITLE) if id else span
        if id and last_group[id] is group:
            kept = (repeatable_condition(each, stored.stable) for each in originals[id].done_when)
            goals.append(ScriptGoal(id, title, group, [*dict.fromkeys(filter(None, kept))]))
            continue
        new_id = f"from-{first}"
        if new_id in originals:
            new_id += "_"
        goals.append(ScriptGoal(new_id, title, group))
    return goals


def _select_steps(steps: list[ScriptStep], stored: StoredRun) -> list[ScriptStep]:
    """Drops the failures that the run recovered from. Any other failure must fail the test too."""
    passed = {goal.id for goal in stored.record.goals if goal.verdict == "pass"}
    unrecovered = {entry.answer.step for entry in unresolved_failures(stored.steps)}
    kept = []
    for step in steps:
        status, entry = step.wanted, step.entry
        if step.verb == "eval" and status is Status.UNEXPECTED:
            continue  # A script that threw is the caller's slip, and no fault of the app.
        if step.allowed:
            step.caveats.append(MAY_TIME_OUT)
        elif status is Status.UNSETTLED:
            step.caveats.append(MUST_BE_HELD)
        elif status is Status.UNPROVEN and entry.goal in passed:
            step.wanted, step.allowed = Status.OBSERVED, (Status.UNPROVEN,)
            step.caveats.append(MAY_BE_UNPROVEN)
        elif status is Status.UNPROVEN:
            step.wanted = Status.OBSERVED
            step.caveats.append(NEEDS_PROOF)
        elif status in FAILED_STATUSES:
            step.wanted = Status.OBSERVED
            if step.number in unrecovered and entry.goal not in passed:
                step.caveats.append(f"was {status}, so the test fails here until that is fixed")
            elif status is Status.NO_EFFECT or entry.check:
                continue
            elif has_failed(entry) and step.number not in unrecovered:
                continue  # A repeat of the step worked, and the failure may not come again.
            else:
                _drop_unmet_conditions(step)
        kept.append(step)
    if not kept:
        raise not_repeatable_error("None of the run's steps belongs in a test.", "Take them again.")
    return kept


def _drop_unmet_conditions(step: ScriptStep) -> None:
    """Rewrites a failed step's conditions so that it passes, as later steps need its effect."""
    answer, command = step.entry.answer, step.command
    unmet = {result.condition for result in answer.conditions if not result.holds}
    command.expect = tuple(each for each in command.expect if each not in unmet)
    if has_failed(step.entry):
        command.expect += ("failure",)
        step.caveats.append("failed and was made up for; the test needs it to fail again")
        return
    if answer.terminal and answer.terminal.code:
        command.expect += (f"exit={answer.terminal.code}",)
    elif not command.expect and "value" in unmet:
        command.expect = ("screen",)
    step.caveats.append("was UNEXPECTED and made up for; it stays, less the conditions that failed")


def _expect_observed(step: ScriptStep) -> None:
    """Makes the test expect OBSERVED from a goal's last step, as a pass requires."""
    if step.wanted is Status.OBSERVED and not step.allowed:
        return
    outdated = (MAY_TIME_OUT, MUST_BE_HELD, MAY_BE_UNPROVEN)
    step.caveats = [each for each in step.caveats if each not in outdated]
    was_unproven = step.entry.answer.status is Status.UNPROVEN
    step.caveats.append(NEEDS_PROOF if was_unproven else NEVER_SETTLED)
    step.wanted, step.allowed = Status.OBSERVED, ()


def _add_gate_claim_or_caveat(step: ScriptStep, may_open: bool) -> None:
    if not (override := step.entry.passage):
        return
    claim = GATE_CLAIMS.get(override.opened_by, "approved")
    if may_open:
        step.command.gate = claim
        step.caveats.insert(0, "opens a gate, every time that the test runs")
    else:
        advice = f"give it the gate {claim}, or export with --open-gates"
        step.caveats.insert(0, f"stops at a gate; to let it through, {advice}")


def _describe_omissions(stored: StoredRun, steps: list[ScriptStep], asides: set[int]) -> list[str]:
    """Describes the steps, goals and conditions that the test leaves out."""
    kept, notes = {step.number for step in steps} | asides, []
    set_aside = {number for goal in stored.record.goals for number in goal.set_aside}
    for entry in stored.steps:
        if (answer := entry.answer).step not in kept:
            why = _why_left_out(entry, answer.step in set_aside)
            notes.append(f"Step {answer.step} is left out: it was {answer.status}, and {why}.")
    for goal in stored.record.goals:
        if not kept.intersection(goal.steps):
            notes.append(f"The goal {goal.id} is left out: no step of the test serves it.")
        elif goal.verdict != "pass":
            notes.append(f"The goal {goal.id} did not pass in the run.")
        if any(repeatable_condition(each, stored.stable) != each for each in goal.done_when):
            notes.append(f"The goal {goal.id} has a redacted condition, which was cut or dropped.")
    return notes


def _why_left_out(entry: StepEntry, is_set_aside: bool) -> str:
    if entry.script:
        return "a script that only reads is kept if it met its --equals without a ref"
    if entry.answer.action == "eval" and entry.answer.status is Status.UNEXPECTED:
        return "its script failed"
    if entry.answer.status is Status.OBSERVED:
        return "has no condition left"
    if is_set_aside:
        return "was set aside"
    if is_noop(entry):
        return "showed no control to be broken"
    return "was made up for" if entry.answer.status in TAKEN else "sent no input"
