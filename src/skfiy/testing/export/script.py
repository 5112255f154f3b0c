"""A run as a test: which of its steps belong in one, and under which goals."""

from dataclasses import dataclass, field
from pathlib import Path

from skfiy.evidence.proof import FAILED_STATUSES, has_failed, is_noop, unresolved_failures
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, GateClaim
from skfiy.model.elements import shorten
from skfiy.model.steps import Status
from skfiy.testing.commands import Export
from skfiy.testing.export.steps import TAKEN, Retake, retakes_of, usable
from skfiy.testing.export.stored_run import Source, cannot_repeat
from skfiy.testing.scenario import MAX_TITLE

CLAIMS: dict[str, GateClaim] = {"requested": "requested", "created": "created"}
AGAIN = "outlasted its time limit, and the test needs it to do so again"
HELD = "had its DELETE held, and the test needs that to happen again"
NEVER_SETTLED = "never settled, and the test fails until it does"
PROVED = "was UNPROVEN, and the test needs it to be so again; a later condition proves it"
UNPROVED = "was UNPROVEN, so the test fails here until the step has a condition that proves it"


@dataclass
class Chapter:
    """Steps in a row that serve one goal."""

    id: str
    title: str
    retakes: list[Retake]
    done_when: list[str] = field(default_factory=list)

    @property
    def is_goal(self) -> bool:
        """Of the run itself, and not one that was made up for the test."""
        return self.id == self.retakes[0].entry.goal


@dataclass
class Script:
    run_id: str
    surface: str
    begin: Begin
    has_paths: bool
    """Something in it starts from the folder of its file."""
    chapters: list[Chapter]
    notes: list[str]
    """The caveats that belong to no step."""

    @property
    def retakes(self) -> list[Retake]:
        return [retake for chapter in self.chapters for retake in chapter.retakes]

    @property
    def caveats(self) -> list[str]:
        return [*self.notes, *(line for each in self.retakes for line in caveats_of(each))]


def caveats_of(retake: Retake) -> list[str]:
    return [f"Step {retake.number} {caveat}." for caveat in retake.caveats]


def make_script(source: Source, command: Export, caller: Caller, base: Path) -> Script:
    begin = source.begin(command.target, caller, base)
    retakes = _settle_failures(retakes_of(source, base), source)
    for retake in retakes:
        _settle_gate(retake, command.open_gates)
    chapters = chapters_of(retakes, source)
    for chapter in chapters:
        if (last := chapter.retakes[-1]).wanted is not Status.OBSERVED:
            caveat = UNPROVED if last.wanted is Status.UNPROVEN else NEVER_SETTLED
            kept = (each for each in last.caveats if each not in (AGAIN, HELD, PROVED))
            last.caveats = [*kept, caveat]
            last.wanted = Status.OBSERVED
    has_paths = bool(
        begin.launch
        or begin.credentials_file
        or source.began.url.startswith("file:")
        or any(retake.verb == "upload" for retake in retakes)
    )
    began, notes = source.began, _notes(source, retakes)
    for label in source.steady.secrets_in(f"{begin.target} {begin.launch}"):
        notes.append(f"It begins with a redacted {label}, from {source.variable_of(label)}.")
    if began.command.allow_foreground and command.open_gates:
        begin.allow_foreground = True
    elif began.command.allow_foreground and not begin.allow_foreground:
        notes.append("The run could use the real pointer. The test may not, without --open-gates.")
    return Script(began.run_id, began.surface, begin, has_paths, chapters, notes)


def chapters_of(retakes: list[Retake], source: Source) -> list[Chapter]:
    """A goal that the run came back to has several, and its conditions belong to the last."""
    goals = {goal.id: goal for goal in source.record.goals}
    served = [retake.entry.goal for retake in retakes]
    groups: list[tuple[str | None, list[Retake]]] = []
    for index, retake in enumerate(retakes):
        # A step with no goal, between two steps of one goal, goes with them.
        upcoming = next(filter(None, served[index:]), None)
        if groups and groups[-1][0] in (served[index], upcoming):
            groups[-1][1].append(retake)
        else:
            groups.append((served[index], [retake]))
    chapters, last = [], {id: index for index, (id, _) in enumerate(groups)}
    for index, (id, group) in enumerate(groups):
        first, end = group[0].number, group[-1].number
        span = f"Step {first}" if first == end else f"Steps {first} to {end}"
        title = shorten(" ".join(goals[id].title.split()), MAX_TITLE) if id else span
        if id and last[id] == index:
            conditions = (usable(each, source) for each in goals[id].done_when)
            chapters.append(Chapter(id, title, group, [*dict.fromkeys(filter(None, conditions))]))
        else:
            spare = f"from-{first}"
            chapters.append(Chapter(spare + "_" * (spare in goals), title, group))
    return chapters


def _settle_failures(retakes: list[Retake], source: Source) -> list[Retake]:
    """A failure that the run never made up for must fail its test too."""
    passed = {goal.id for goal in source.record.goals if goal.verdict == "pass"}
    standing = {step.answer.step for step in unresolved_failures(source.steps)}
    kept = []
    for retake in retakes:
        status, entry = retake.wanted, retake.entry
        if status is Status.UNSETTLED:
            is_held = any(request.held for request in entry.answer.requests)
            retake.caveats.append(HELD if is_held else AGAIN)
        elif status is Status.UNPROVEN and entry.goal in passed:
            retake.caveats.append(PROVED)
        elif status is Status.UNPROVEN:
            retake.wanted = Status.OBSERVED
            retake.caveats.append(UNPROVED)
        elif status in FAILED_STATUSES:
            retake.wanted = Status.OBSERVED
            if retake.number in standing and entry.goal not in passed:
                retake.caveats.append(f"was {status}, so the test fails here until that is mended")
            elif status is Status.NO_EFFECT or entry.check:
                continue
            elif has_failed(entry) and retake.number not in standing:
                continue  # Its repeat worked, and the failure may not come again.
            else:
                _drop_unmet(retake)
        kept.append(retake)
    if not kept:
        raise cannot_repeat("None of the run's steps belongs in a test.", "Take them again.")
    return kept


def _drop_unmet(retake: Retake) -> None:
    """Its effect is part of how the run got where it did."""
    answer, command = retake.entry.answer, retake.command
    unmet = {result.condition for result in answer.conditions if not result.holds}
    command.expect = tuple(each for each in command.expect if each not in unmet)
    if has_failed(retake.entry):
        command.expect += ("failure",)
        retake.caveats.append("failed and was made up for; the test needs it to fail again")
        return
    if answer.terminal and answer.terminal.code:
        command.expect += (f"exit={answer.terminal.code}",)
    elif not command.expect and "value" in unmet:
        command.expect = ("screen",)
    retake.caveats.append(
        "was UNEXPECTED and made up for; it stays, less the conditions that failed"
    )


def _settle_gate(retake: Retake, may_open: bool) -> None:
    if not (passage := retake.entry.passage) or not isinstance(retake.command, Act):
        return
    claim = CLAIMS.get(passage.opened_by, "approved")
    if may_open:
        retake.command.gate = claim
        retake.caveats.insert(0, "opens a gate, every time that the test runs")
    else:
        advice = f"give it the gate {claim}, or export with --open-gates"
        retake.caveats.insert(0, f"stops at a gate; to let it through, {advice}")


def _notes(source: Source, retakes: list[Retake]) -> list[str]:
    kept, notes = {retake.number for retake in retakes}, []
    slips = {number for goal in source.record.goals for number in goal.set_aside}
    for entry in source.steps:
        if (answer := entry.answer).step not in kept:
            why = "was made up for" if answer.status in TAKEN else "sent no input"
            why = "accused no control" if is_noop(entry) else why
            why = "was set aside" if answer.step in slips else why
            why = "has no condition left" if answer.status is Status.OBSERVED else why
            notes.append(f"Step {answer.step} is left out: it was {answer.status}, and {why}.")
    for goal in source.record.goals:
        if not kept.intersection(goal.steps):
            notes.append(f"The goal {goal.id} is left out: no step of the test serves it.")
        elif goal.verdict != "pass":
            notes.append(f"The goal {goal.id} did not pass in the run.")
        if any(usable(each, source) != each for each in goal.done_when):
            notes.append(f"The goal {goal.id} has a redacted condition, which was cut or dropped.")
    return notes
