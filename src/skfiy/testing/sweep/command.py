"""From the command to the report."""

import os
import time
from contextlib import AsyncExitStack
from dataclasses import replace

from msgspec.structs import asdict

from skfiy.core.plan import make_plan
from skfiy.core.runs import RunManager
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin, End, OpenOptions
from skfiy.model.entries import BeginEntry
from skfiy.model.errors import BadInput, ErrorInfo, Refused, SkfiyError
from skfiy.testing.commands import Sweep, SweepResult
from skfiy.testing.scenario import Scenario, read_scenario
from skfiy.testing.sweep.baseline import Baseline
from skfiy.testing.sweep.crew import KINDS, Crew, further_begins
from skfiy.testing.sweep.explorer import GATED
from skfiy.testing.sweep.frontier import Agenda, control_id
from skfiy.testing.sweep.safety import Caution
from skfiy.testing.sweep.screens import Site

USUAL_PAGES = 4
INTERRUPTED = ErrorInfo("interrupted", "It was interrupted.", "Run it again.")


async def sweep(command: Sweep, runs: RunManager, caller: Caller) -> SweepResult:
    # With a front of its own, its runs are never taken for one that the user began by hand.
    caller = replace(caller, front="sweep")
    begin = Begin(**{name: getattr(command, name) for name in OpenOptions.__struct_fields__})
    plan = make_plan(begin, caller)
    _check_app(began := plan.began)
    baseline, scenario = _baseline(command, caller), _scenario(command, caller)
    reads = None if command.writes else command.reads
    caution = Caution(Site(began.url), command.skip, reads, began.surface in ("native", "electron"))
    has_password = "password" in plan.credentials.values()
    crew = Crew(runs, caller, caution, Agenda(caution, command.budget), scenario, has_password)
    pages = command.pages or min(USUAL_PAGES, os.cpu_count() or 1)
    started = time.monotonic()
    trouble: ErrorInfo | None = INTERRUPTED
    async with AsyncExitStack() as stack:
        others = await further_begins(begin, (pages - 1) * (began.surface == "web"), runs, stack)
        begun = await runs.begin(begin, caller)
        run = runs.find(begun.run_id, caller)
        try:
            await crew.work(run, begun.findings, others)
            trouble = _not_signed_in(crew) or _nothing_tried(crew.agenda)
        except SkfiyError as error:
            trouble = ErrorInfo.of(error)
        finally:
            try:
                survey = run.secrets.redact_data(crew.survey(trouble, time.monotonic() - started))
                if baseline:
                    tried = crew.agenda.tried.values()
                    baseline.apply(survey, {control_id(k, c) for k in KINDS for c in tried})
                run.record_sweep(survey)
            finally:
                finished = await runs.end(End(run=begun.run_id), caller)
    return SweepResult(
        **asdict(survey),
        controls_per_minute=round(60 * survey.tried / survey.seconds),
        run_id=finished.run_id,
        run_dir=finished.run_dir,
        report=finished.report,
    )


def _check_app(began: BeginEntry) -> None:
    if began.surface in ("terminal", "files"):
        message = f"The surface {began.surface} has no controls."
        raise BadInput("usage", message, "Name a web app or a native one.")
    if began.url.startswith("tab:"):
        message = "A sweep would load other pages over the one in your tab."
        raise BadInput("usage", message, "Give the app's URL, and it gets a tab of its own.")
    if began.owner != "yours":
        message = "A sweep presses every button and submits every form, so only in your own app."
        raise Refused("third_party", message, "If it is yours, add --owner yours.")


def _not_signed_in(crew: Crew) -> ErrorInfo | None:
    """A profile may have been signed in all along, which a way to sign out shows."""
    agenda = crew.agenda
    if not agenda.sign_in_page or crew.has_signed_in or agenda.has_met_sign_out:
        return None
    fix = (
        "Give --sign-in a scenario for it."
        if crew.has_password
        else "Set SKFIY_USERNAME and SKFIY_PASSWORD, or give --sign-in or --profile."
    )
    fix += " For the public pages alone, name its link or button with --skip."
    return ErrorInfo(
        "not_signed_in", f"It never got past the sign-in at {agenda.sign_in_page}.", fix
    )


def _nothing_tried(agenda: Agenda) -> ErrorInfo | None:
    if agenda.tried or agenda.withheld:
        return None
    is_held = any(skip.reason == GATED for skip in agenda.skipped.values())
    fix = "It opens no gate, so allow the app or its host with `skfiy policy set`."
    fix = fix if is_held else "Check the target and the sign-in."
    return ErrorInfo("nothing_tried", "It found no control that it could try.", fix)


def _baseline(command: Sweep, caller: Caller) -> Baseline | None:
    if command.update_baseline and not command.baseline:
        raise BadInput("usage", "--update-baseline needs a file.", "Add --baseline FILE.")
    return Baseline(command.baseline, caller, command.update_baseline) if command.baseline else None


def _scenario(command: Sweep, caller: Caller) -> Scenario | None:
    if not command.sign_in:
        return None
    scenario = read_scenario(command.sign_in, caller)
    for step in (step for goal in scenario.goals for step in goal.steps):
        if isinstance(step.command, Act) and (step.command.gate or step.command.wait_approval):
            message = f"{scenario.name}:{step.line}: A sweep opens no gate."
            raise BadInput("bad_scenario", message, "Keep only the steps that sign in.")
    return scenario
