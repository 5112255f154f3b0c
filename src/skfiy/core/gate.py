"""Holds back an input that deletes, goes outward or meets a rule, until its gate is opened."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skfiy.core.descriptor import descriptor_of
from skfiy.core.request import StepRequest
from skfiy.core.surface import Aim, StepRefused, Triggers
from skfiy.evidence.redaction import Secrets
from skfiy.model.commands import Owner
from skfiy.model.elements import quote
from skfiy.model.entries import BeginEntry, GateOverride
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent
from skfiy.model.policies import Risk
from skfiy.model.steps import Status
from skfiy.policy.approvals import Approvals
from skfiy.policy.decisions import PolicyDecision, ask, strictest
from skfiy.policy.hazards import (
    CustomWords,
    Hazard,
    hazard_of,
    hazard_of_choice,
    hazard_of_control,
    hazard_of_url,
    is_bare_reset,
    is_confirmation,
    is_proceed_label,
    is_refusal,
)
from skfiy.policy.origins import owner_of
from skfiy.policy.phrases import normalize
from skfiy.policy.rules import Policy, denial_fix, raise_if_denied

ASK_FOREGROUND = ask("foreground", "", "it takes the real pointer and keyboard")


def check_begin(began: BeginEntry, policy: Policy) -> None:
    """Fixes a new run's mode, and keeps it from beginning with what is denied."""
    began.mode = policy.mode(began.command.strict)
    raise_if_denied(policy.host(began.url))
    if descriptor_of(began.surface).has_pages and (page := _path_of(began.url)):
        raise_if_denied(policy.file_read(page))
    if began.command.launch:
        raise_if_denied(policy.command(began.command.launch, Path(began.directory)))


class PolicyCheck:
    def __init__(self, began: BeginEntry, policy: Policy) -> None:
        self._began, self._policy = began, policy
        self._launched: tuple[str, ...] = ()
        self._entered: set[PolicyDecision] = set()
        self._entering: list[PolicyDecision] = []
        self.is_app_admitted = False
        """A person has let the run into the app that it begins in."""
        self.on_command: PolicyDecision | None = None
        """What was said of the command that was last asked about, if there was one."""

    def objections(self, intent: Intent, triggers: Triggers) -> list[PolicyDecision]:
        """Every `ask` and `deny`. An app or a host is asked about once in a run."""
        policy, places = self._policy, []
        if triggers.app:
            places.append(policy.app(triggers.app, self._is_launched(triggers.app)))
            if self.is_app_admitted and places[0].decision == "ask":
                self._entered.add(places[0])
            self.is_app_admitted = False
        if triggers.app and intent.foreground and self._began.mode == "strict":
            given = self._began.command
            places += [ASK_FOREGROUND] * (not (given.allow_foreground or given.private_desktop))
        if not intent.spec.leaves_page:
            is_own_browser = descriptor_of(self._began.surface).is_users_browser
            places.append(policy.host(intent.url or triggers.url, is_own_browser))
        self._entering = [place for place in places if place not in self._entered]
        found = [*self._entering, *policy.changes(triggers.paths)]
        if intent.action == "upload":
            found += map(policy.file_read, intent.files)
        if opened := _path_of(intent.url or ""):
            found.append(policy.file_read(opened))
        self.on_command = None
        if triggers.command:
            self.on_command = policy.command(triggers.command, _path_of(triggers.url))
            found.append(self.on_command)
        if triggers.concern:
            found.append(ask("concern", "", triggers.concern))
        return [each for each in found if each.decision != "allow"]

    def remember(self) -> None:
        """The input that was last asked about goes out."""
        self._entered.update(self._entering)

    def _is_launched(self, app: tuple[str, ...]) -> bool:
        """A run starts in the app that it launched. Any other that it comes to is not its own."""
        if self._began.command.launch and not self._launched:
            self._launched = app
        return app == self._launched


def _path_of(url: str) -> Path | None:
    return Path(unquote(urlsplit(url).path)) if url.startswith("file:") else None


SHORTCUTS = {"s": "it saves changes", "Enter": "it sends or publishes"}


@dataclass
class GateClosed(StepRefused):
    """A closed gate."""

    approval_id: str = ""


class Gate:
    def __init__(
        self, began: BeginEntry, approvals: Approvals, secrets: Secrets, policy: Policy
    ) -> None:
        self._began, self._approvals, self._secrets = began, approvals, secrets
        self._checkpoint = PolicyCheck(began, policy)
        self._policy = policy
        self._has_admitted = self._has_declined_request = False
        self._asked_about: tuple[str, ...] = ()
        self._chosen: tuple[str, ...] = ()
        """The labels of the last input that passed a gate, so that "Go" does not ask again."""

    @property
    def allowing_rule(self) -> str:
        """The user's own rule that let the command of the last input through, if one did."""
        decided = self._checkpoint.on_command
        return (
            decided.rule if decided and decided.is_from_file and decided.decision == "allow" else ""
        )

    def admit(self, request: StepRequest, aim: Aim) -> GateOverride | None:
        """How the gate is opened, if there is one. Nothing is used up until `pass_through`."""
        passage = self._passage(request, aim)
        self._has_admitted = True
        self._asked_about = aim.triggers.labels
        return passage

    def _passage(self, request: StepRequest, aim: Aim) -> GateOverride | None:
        intent, began, redact = request.intent, self._began, self._secrets.redact
        if (intent.url or "").startswith("file:") and not began.url.startswith("file:"):
            fix = "Begin a run on that file."
            raise StepRefused(Status.DENIED, "a run on a web app opens no local files", fix)
        asks = self._checkpoint.objections(intent, aim.triggers)
        if asks and (worst := strictest(asks)).decision == "deny":
            raise StepRefused(Status.DENIED, worst.reason(redact), denial_fix(worst))
        url = intent.url or aim.triggers.url
        is_page = descriptor_of(began.surface).has_pages or url.startswith("http")
        owner = owner_of(url, began.url, began.owner) if is_page else began.owner
        hazard = "" if intent.spec.is_harmless else aim.triggers.hazard
        gated = ", and ".join(
            filter(None, [self._why_gated(request, aim, owner), hazard, request.concern])
        )
        if not (gated or asks):
            return None
        reason = ", and ".join(filter(None, [gated, *(each.reason(redact) for each in asks)]))
        if began.mode == "bypass" and not gated:
            return GateOverride(reason, "bypass")
        return self._open(request, aim, owner, reason, "high" if gated else strictest(asks).risk)

    def _why_gated(self, request: StepRequest, aim: Aim, owner: Owner) -> str | None:
        if request.intent.spec.is_harmless:
            return None
        is_foreign, triggers = owner == "third-party", aim.triggers
        if is_foreign and request.command.at and not request.command.target_name:
            message = "In a third party's app, a gate must know what --at is meant to hit."
            raise BadInput("usage", message, "Add --target-name LABEL.")
        added = self._policy.words()
        if hazard := next(filter(None, _hazards(request, triggers, owner, added)), None):
            return str(hazard)
        is_go = triggers.choices_beside and any(map(is_proceed_label, triggers.labels))
        for choice in (*triggers.choices, *(triggers.choices_beside if is_go else ())):
            if choice not in self._chosen and (hazard := hazard_of_choice(choice, added)):
                return f"{quote(choice)} is chosen, and {hazard}"
        return _why_by_kind(request, aim, is_foreign)

    def _open(
        self, request: StepRequest, aim: Aim, owner: Owner, reason: str, risk: Risk
    ) -> GateOverride:
        command, began, fingerprint = request.command, self._began, _fingerprint(request, aim)
        if command.approval:
            if self._approvals.authorizes(command.approval, began.run_id, fingerprint):
                return GateOverride(reason, "person", command.approval)
            if self._approvals.get(command.approval).state == "denied":
                fix = "Do not try another way; tell the user."
                raise StepRefused(Status.DENIED, f"a person declined, as {reason}", fix)
        is_declined = self._approvals.is_declined(began.run_id, fingerprint)
        is_for_person = is_declined or began.mode == "strict"
        if command.gate and not is_for_person and (command.gate != "created" or owner == "yours"):
            self._approvals.withdraw(began.run_id, fingerprint)
            return GateOverride(reason, command.gate)
        reason = self._secrets.redact(reason)
        approval = self._approvals.request(
            began.run_id, fingerprint, self._describe(request, aim), reason, risk, aim.box
        )
        if command.approval and command.approval != approval.id:
            reason += f", and approval {command.approval} is spent or is for another action"
        reason += ", and a person has just declined it" * is_declined
        fix = _how_to_open(approval.id, is_for_person, owner == "yours" and self._has_admitted)
        raise GateClosed(Status.GATE_REQUIRED, reason, fix, approval_id=approval.id)

    def may_choose(self, text: str, option: str) -> bool:
        """Only the caller's text was judged, so the option that it matches may add no hazard."""
        added = self._policy.words()
        return all(
            hazard_of(option, owner, added=added) in (None, hazard_of(text, owner, added=added))
            for owner in ("yours", "third-party")
        )

    def takes_claim(self, request: StepRequest, url: str) -> bool:
        """Whether the caller's claim would open a gate on that page."""
        claim, began = request.command.gate, self._began
        if not claim or began.mode == "strict" or self._has_declined_request:
            return False
        return claim != "created" or owner_of(url, began.url, began.owner) == "yours"

    def withdraw(self, approval_id: str) -> None:
        """Of held requests that wait no more. After a person's no, claims send no others."""
        with suppress(BadInput):
            approval = self._approvals.get(approval_id)
            self._has_declined_request |= approval.state == "denied"
            self._approvals.withdraw(approval.run_id, approval.fingerprint)

    def pass_through(self, passage: GateOverride) -> None:
        if passage.approval_id:
            self._approvals.use(passage.approval_id)
        self._chosen = self._asked_about
        self._checkpoint.remember()

    def admit_app(self) -> None:
        self._checkpoint.is_app_admitted = True

    def has_person_decided(self, request: StepRequest) -> bool:
        return self._approvals.is_granted(request.command.approval, self._began.run_id)

    async def wait(self, held: GateClosed, seconds: float) -> None:
        """Returns once a person has decided."""
        if not await self._approvals.wait(held.approval_id, seconds):
            reason = f"{held.reason}, and nobody decided in time, so the approval has lapsed"
            raise replace(held, reason=reason, fix="Repeat the action to ask again.")

    def _describe(self, request: StepRequest, aim: Aim) -> str:
        intent, redact = request.intent, self._secrets.redact
        if plan := self._secrets.redact_data(aim.plan):
            return f"{intent.action} in {plan.description()}"
        triggers, line = aim.triggers, self._secrets.redact_command(aim.triggers.command)
        is_secret = (
            intent.text and aim.target and (request.command.secret or aim.target.is_password)
        )
        text = f"[{request.command.secret or 'password'}]" if is_secret else intent.text
        parts = (
            intent.action,
            intent.chord and str(intent.chord),
            text and text.strip() != triggers.command and quote(redact(text)),
            intent.url and quote(redact(intent.url)),
            *(quote(redact(str(file))) for file in intent.files),
            aim.target and str(self._secrets.redact_data(aim.target.element)),
            intent.destination and f"to {self._secrets.redact_data(intent.destination)}",
            intent.action == "accept" and quote(redact(triggers.question)),
            # Whole, so that nothing can hide behind a cut.
            line and "to run " * (intent.action != "run") + quote(line, len(line)),
            triggers.app and f"in {quote(redact(triggers.app[0]))}",
            triggers.url and f"on {quote(redact(triggers.url))}",
        )
        return " ".join(str(part) for part in parts if part)


def _how_to_open(id: str, is_for_person: bool, may_have_created: bool) -> str:
    by_person = f"`skfiy approve {id}` at a terminal; then repeat with --approval {id}."
    if is_for_person:
        return f"Only a person can open this gate, with {by_person}"
    created = ", or --gate created if this run made the data" * may_have_created
    return (
        "Ask the user. Repeat with --gate requested if they asked for this, "
        f"--gate approved once they say go{created}. Or they run {by_person}"
    )


def _hazards(
    request: StepRequest, triggers: Triggers, owner: Owner, added: CustomWords
) -> Iterator[Hazard | None]:
    placement, claimed = triggers.placement, request.command.target_name or ""
    nearby = triggers.nearby if owner == "third-party" else ()
    for label in triggers.labels:
        yield hazard_of_control(label, placement, owner, added)
    # Unless it only repeats a label, the caller's name may be all that is known, as on a canvas.
    if claimed and not any(normalize(claimed) in normalize(label) for label in triggers.labels):
        yield hazard_of(claimed, owner, added=added)
    for label in (*nearby, *triggers.implied):
        yield hazard_of(label, owner, added=added)
    labels = [*filter(None, (*triggers.labels, *nearby, claimed))]
    is_vague = placement.role == "command" and any(map(is_bare_reset, labels))
    if triggers.question and (is_vague or any(map(is_confirmation, labels))):
        yield hazard_of(triggers.question, owner, question=True, added=added)
    if request.intent.url:
        yield hazard_of_url(request.intent.url, added)
    elif placement.address and not any(map(is_refusal, labels)):
        yield hazard_of_url(placement.address, added, labels[0] if labels else "")


def _why_by_kind(request: StepRequest, aim: Aim, is_foreign: bool) -> str | None:
    """For inputs that have no label."""
    intent, chord = request.intent, request.intent.chord
    if is_foreign and intent.action == "upload":
        return "it hands a file to a third party"
    if not chord:
        return None
    is_harmless = aim.triggers.is_on_empty_cell or (aim.target and aim.target.takes_text)
    if chord.key == "Delete" and not is_harmless:
        return "the Delete key, outside a text field, deletes"
    is_shortcut = is_foreign and {"Control", "Meta"}.intersection(chord.modifiers)
    return f"{SHORTCUTS[chord.key]} ({chord})" if is_shortcut and chord.key in SHORTCUTS else None


def _fingerprint(request: StepRequest, aim: Aim) -> str:
    """Of what would be done, however the caller points at it."""
    intent, element = request.intent, aim.target and aim.target.element
    facts = (
        (intent.action, intent.text, intent.chord, intent.url, intent.files, intent.destination),
        element and (element.ref, element.role, element.name, element.row),
        aim.triggers,
        intent.target and intent.target.at,
    )
    return sha256(ascii(facts).encode()).hexdigest()
