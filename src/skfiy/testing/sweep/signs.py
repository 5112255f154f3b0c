"""What a step says about its control."""

import re
from collections.abc import Iterator

from skfiy.model.steps import Finding, Status, Step
from skfiy.testing.sweep.agenda import Suspect
from skfiy.testing.sweep.screens import CONTROLS, Control, Screen
from skfiy.testing.sweep.site import Site
from skfiy.testing.sweep.walker import Place, Walker

CHOSEN = {"tab", "radio", "menuitemradio", "option", "treeitem"}
_REJECTED_INPUT = re.compile(r"^(POST|PUT|PATCH) .* failed: status (400|409|422)$")
_NOT_THE_APPS = re.compile(r"^And \d+ more;|blocked, as its origin is not allowed$")


def is_covered(step: Step) -> bool:
    return step.status is Status.NOT_VISIBLE and step.reason.startswith("It is covered")


def is_dead(step: Step, control: Control) -> bool:
    """What is merely focusable, or has a handler for its children, promises nothing."""
    promises = control.element.role in CONTROLS or "dead_control" in {f.kind for f in step.findings}
    return step.status is Status.NO_EFFECT and promises


def writes(step: Step) -> bool:
    return any(request.is_write for request in step.requests)


def why_rightly_idle(step: Step, control: Control, before: Screen, walker: Walker) -> str | None:
    is_chosen = control.element.role in CHOSEN and control.has("selected", "checked")
    if is_chosen or control.has("current") or control.hints.link == before.url:
        return "it is the current choice already"
    if any(walker.caution.site.holds(request.url) for request in step.requests):
        return "it sent a request, and showed nothing new"
    keys = list(walker.screen.controls)
    following = keys[keys.index(control.key) + 1 :][:1] if control.key in keys else []
    if any(key not in before.controls and key.role in ("link", "menuitem") for key in following):
        return "it opens on hover"
    return None


def findings_of(step: Step) -> list[Finding]:
    """A step that failed is a finding, though neither the console nor the network told of it."""
    if step.failure and not any(each.kind in ("console", "network") for each in step.findings):
        is_request = any(request.failed for request in step.requests)
        return [*step.findings, Finding("network" if is_request else "console", step.failure)]
    return step.findings


def fault_id(finding: Finding, site: Site) -> str | None:
    """None for what is no fault of the app. A server may rightly reject a made-up value."""
    is_excused = _REJECTED_INPUT.search(finding.summary) or _NOT_THE_APPS.search(finding.summary)
    if finding.kind not in ("console", "network") or is_excused:
        return None
    return f"{finding.kind} {site.portable(finding.summary)}"


def faults_of(
    findings: list[Finding], site: Site, place: Place, control: Control | None
) -> Iterator[Suspect]:
    for finding in findings:
        if id := fault_id(finding, site):
            yield Suspect(id, "console" if finding.kind == "console" else "network", place, control)
