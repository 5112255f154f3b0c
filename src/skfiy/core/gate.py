"""The gate: stops an input that deletes, acts on a third party or meets a policy rule.

A closed gate is opened by the caller's claim, by a person's approval or by bypass mode.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skfiy.core.descriptor import descriptor_of
from skfiy.core.request import StepRequest
from skfiy.core.surface import Aim, StepRefused, Triggers
from skfiy.evidence.redaction import Secrets
from skfiy.model.actions import InputKind
from skfiy.model.commands import Act, Check, Owner, command_lines
from skfiy.model.elements import quote
from skfiy.model.entries import BeginEntry, GateOverride
from skfiy.model.errors import BadInput, Refused
from skfiy.model.fixes import Call, Fix, Flag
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
SHORTCUTS = {"s": "it saves changes", "Enter": "it sends or publishes"}


@dataclass
class GateClosed(StepRefused):
    """The input needs a claim or a person's approval before it can be sent."""

    approval_id: str = ""


class Gate:
    """Decides, for one run, whether each input may be sent."""

    def __init__(
        self, began: BeginEntry, approvals: Approvals, secrets: Secrets, policy: Policy
    ) -> None:
        self._began, self._approvals, self._secrets = began, approvals, secrets
        self._policy_check = PolicyCheck(began, policy)
        self._policy = policy
        self._has_admitted = self._has_declined_request = False
        self._open_commands: dict[tuple[str, Path], GateOverride] = {}
        self._admitted_labels: tuple[str, ...] = ()
        self._approved_labels: tuple[str, ...] = ()
        """The labels of the last input that passed a gate, so that "Go" does not ask again."""

    @property
    def allowing_rule(self) -> str:
        """The user's rule that allowed the last input's shell command, if there is one."""
        decided = self._policy_check.on_command
        if decided and decided.is_from_file and decided.decision == "allow":
            return decided.rule
        return ""

    @property
    def is_open_to_mocks(self) -> bool:
        """Whether a mock may have a body."""
        return self._began.owner == "yours" and self._began.mode != "strict"

    def owner_of(self, url: str) -> Owner:
        began = self._began
        is_page = descriptor_of(began.surface).has_pages or url.startswith("http")
        return owner_of(url, began.url, began.owner) if is_page else began.owner

    def require_ordinary_file(self, path: Path) -> None:
        """Refuses to give a page a file that an upload could not give it without a gate."""
        if (decided := self._policy.file_read(path)).decision != "allow":
            raise Refused("denied", f"{decided.reason()}.", "Give another file.")

    def admit(self, request: StepRequest, aim: Aim) -> GateOverride | None:
        """Returns how the gate was opened, or None if the input is not gated.

        Raises if the gate stays closed. No approval is used up until `use_override`.
        """
        override = self._decide(request, aim)
        self._has_admitted = True
        self._admitted_labels = aim.triggers.labels
        return override

    def admit_command(self, step: Act | Check, line: str, directory: Path) -> GateOverride | None:
        """Gates the line of a `command=` as a terminal's. Once opened, it is open for the run."""
        if opened := self._open_commands.get((line, directory)):
            self.require_command_admitted(line, directory)
            # An export may leave out the step that opened it, so a repeated claim is recorded too.
            return opened if step.gate == opened.opened_by else None
        command = Act(action="run", gate=step.gate, approval=step.approval)
        request = StepRequest(command, Intent("run", text=line), [])
        override = self._decide(request, Aim(Triggers(directory.as_uri(), command=line)))
        if override:
            if override.approval_id:
                self._approvals.use(override.approval_id)
            self._open_commands[line, directory] = override
        return override

    def require_command_admitted(self, line: str, directory: Path) -> None:
        """Asks the policy again each time that a condition's command runs, as it may change."""
        decided = self._policy.command(line, directory)
        is_open = decided.decision == "ask" and (line, directory) in self._open_commands
        if not (is_open or decided.decision == "allow"):
            reason = decided.reason(self._secrets.redact)
            raise StepRefused(Status.DENIED, reason, denial_fix(decided))

    def _decide(self, request: StepRequest, aim: Aim) -> GateOverride | None:
        intent, began, redact = request.intent, self._began, self._secrets.redact
        if (intent.url or "").startswith("file:") and not began.url.startswith("file:"):
            fix = "Begin a run on that file."
            raise StepRefused(Status.DENIED, "a run on a web app opens no local files", fix)
        asks = self._policy_check.objections(intent, aim.triggers)
        if asks and (worst := strictest(asks)).decision == "deny":
            raise StepRefused(Status.DENIED, worst.reason(redact), denial_fix(worst))
        owner = self.owner_of(intent.url or aim.triggers.url)
        hazard = "" if intent.spec.is_harmless else aim.triggers.hazard
        gated = ", and ".join(
            filter(None, [self._why_gated(request, aim, owner), hazard, request.concern])
        )
        if not (gated or asks):
            return None
        reason = ", and ".join(filter(None, [gated, *(each.reason(redact) for each in asks)]))
        if began.mode == "bypass" and not gated:
            return GateOverride(reason, "bypass")
        risk = "high" if gated else strictest(asks).risk
        return self._try_to_open(request, aim, owner, reason, risk)

    def _why_gated(self, request: StepRequest, aim: Aim, owner: Owner) -> str | None:
        if request.intent.spec.is_harmless and not aim.triggers.may_activate:
            return None
        is_third_party, triggers = owner == "third-party", aim.triggers
        if is_third_party and request.command.at and not request.command.target_name:
            message = Fix(
                "In a third party's app, a gate must know what {} is meant to hit.", Flag("at")
            )
            raise BadInput("usage", message, Fix("Add {} LABEL.", Flag("target_name")))
        added = self._policy.words()
        if hazard := next(filter(None, _find_hazards(request, triggers, owner, added)), None):
            return str(hazard)
        is_go = triggers.choices_beside and any(map(is_proceed_label, triggers.labels))
        for choice in (*triggers.choices, *(triggers.choices_beside if is_go else ())):
            if choice not in self._approved_labels and (hazard := hazard_of_choice(choice, added)):
                return f"{quote(choice)} is chosen, and {hazard}"
        return _why_upload_or_key_is_gated(request, aim, is_third_party)

    def _try_to_open(
        self, request: StepRequest, aim: Aim, owner: Owner, reason: str, risk: Risk
    ) -> GateOverride:
        command, began = request.command, self._began
        fingerprint = _action_fingerprint(request, aim)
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
            began.run_id, fingerprint, self._describe_action(request, aim), reason, risk, aim.box
        )
        if command.approval and command.approval != approval.id:
            reason += f", and approval {command.approval} is spent or is for another action"
        if is_declined:
            reason += ", and a person has just declined it"
        advice = _gate_advice(approval.id, is_for_person, owner == "yours" and self._has_admitted)
        raise GateClosed(Status.GATE_REQUIRED, reason, advice, approval_id=approval.id)

    def may_choose(self, text: str, option: str) -> bool:
        """Allows an option of `select` only if it is no more hazardous than the gated text."""
        added = self._policy.words()
        return all(
            hazard_of(option, owner, added=added) in (None, hazard_of(text, owner, added=added))
            for owner in ("yours", "third-party")
        )

    def accepts_claim(self, request: StepRequest, url: str) -> bool:
        """Tells whether the caller's `--gate` claim would open a gate on the page at `url`."""
        claim, began = request.command.gate, self._began
        if not claim or began.mode == "strict" or self._has_declined_request:
            return False
        return claim != "created" or owner_of(url, began.url, began.owner) == "yours"

    def withdraw(self, approval_id: str) -> None:
        """Withdraws a held request's approval. After a person declines one, claims stop working."""
        with suppress(BadInput):
            approval = self._approvals.get(approval_id)
            self._has_declined_request |= approval.state == "denied"
            self._approvals.withdraw(approval.run_id, approval.fingerprint)

    def use_override(self, override: GateOverride) -> None:
        """Uses up the approval, if there is one, just before the input is sent."""
        if override.approval_id:
            self._approvals.use(override.approval_id)
        self._approved_labels = self._admitted_labels
        self._policy_check.remember()

    def admit_app(self) -> None:
        self._policy_check.is_app_admitted = True

    def has_person_decided(self, request: StepRequest) -> bool:
        return self._approvals.is_granted(request.command.approval, self._began.run_id)

    @contextmanager
    def expiring_on_error(self, closed: GateClosed) -> Iterator[None]:
        """Expires the approval if the step ends, such as by its caller leaving, before it waits."""
        try:
            yield
        except BaseException:
            self._approvals.expire(closed.approval_id)
            raise

    async def wait(self, closed: GateClosed, seconds: float) -> None:
        """Waits for a person to decide. Raises if nobody does in time."""
        if not await self._approvals.wait(closed.approval_id, seconds):
            reason = f"{closed.reason}, and nobody decided in time, so the approval has lapsed"
            raise replace(closed, reason=reason, fix="Repeat the action to ask again.")

    def _describe_action(self, request: StepRequest, aim: Aim) -> str:
        """Describes the action, redacted, for the person who is asked to approve it."""
        intent, redact = request.intent, self._secrets.redact
        if plan := self._secrets.redact_data(aim.plan):
            return f"{intent.action} in {plan.description()}"
        triggers, line = aim.triggers, self._secrets.redact_command(aim.triggers.command)
        is_secret = (
            intent.text and aim.target and (request.command.secret or aim.target.is_password)
        )
        text = f"[{request.command.secret or 'password'}]" if is_secret else intent.text
        if text and intent.spec.kind is InputKind.SCRIPT:
            line, text = self._secrets.redact_command(text), None
        parts = (
            intent.action,
            intent.chord and str(intent.chord),
            intent.modifiers and f"with {'+'.join(intent.modifiers)}",
            text and text.strip() != triggers.command and quote(redact(text)),
            intent.url and quote(redact(intent.url)),
            *(quote(redact(str(file))) for file in intent.files),
            aim.target and str(self._secrets.redact_data(aim.target.element)),
            intent.destination and f"to {self._secrets.redact_data(intent.destination)}",
            intent.action == "accept" and quote(redact(triggers.question)),
            # The command is not shortened, so that nothing can hide behind a cut.
            line and intent.action != "run" and "to run",
            line and quote(line, len(line)),
            triggers.app and f"in {quote(redact(triggers.app[0]))}",
            triggers.url and f"on {quote(redact(triggers.url))}",
        )
        return " ".join(str(part) for part in parts if part)


def check_begin(began: BeginEntry, policy: Policy) -> None:
    """Sets a new run's mode, and refuses a target or launch command that the policy denies."""
    began.mode = policy.mode(began.command.strict)
    raise_if_denied(policy.host(began.url))
    if descriptor_of(began.surface).has_pages and (page := _file_url_path(began.url)):
        raise_if_denied(policy.file_read(page))
    if state := began.command.storage_state:
        raise_if_denied(policy.file_read(Path(began.directory, Path(state).expanduser())))
    if began.command.launch:
        raise_if_denied(policy.command(began.command.launch, Path(began.directory)))
    for line in command_lines(each for goal in began.goals for each in goal.done_when):
        raise_if_denied(policy.command(line, Path(began.directory)))


class PolicyCheck:
    """Applies the policy's rules to an input, and remembers the apps and hosts it has allowed."""

    def __init__(self, began: BeginEntry, policy: Policy) -> None:
        self._began, self._policy = began, policy
        self._launched: tuple[str, ...] = ()
        self._allowed_places: set[PolicyDecision] = set()
        self._new_places: list[PolicyDecision] = []
        self.is_app_admitted = False
        """A person has allowed the app in which the run begins."""
        self.on_command: PolicyDecision | None = None
        """The decision on the last input's shell command, if it had one."""

    def objections(self, intent: Intent, triggers: Triggers) -> list[PolicyDecision]:
        """Returns every `ask` and `deny` decision. An app or a host is asked about once a run."""
        policy, places = self._policy, []
        if triggers.app:
            places.append(policy.app(triggers.app, self._is_launched(triggers.app)))
            if self.is_app_admitted and places[0].decision == "ask":
                self._allowed_places.add(places[0])
            self.is_app_admitted = False
        if triggers.app and intent.foreground and self._began.mode == "strict":
            given = self._began.command
            if not (given.allow_foreground or given.private_desktop):
                places.append(ASK_FOREGROUND)
        if not intent.spec.leaves_page:
            is_users_browser = descriptor_of(self._began.surface).is_users_browser
            places.append(policy.host(intent.url or triggers.url, is_users_browser))
        self._new_places = [place for place in places if place not in self._allowed_places]
        found = [*self._new_places, *policy.changes(triggers.paths)]
        if intent.action == "upload":
            found += map(policy.file_read, (*intent.files, *intent.folder_contents))
        if opened := _file_url_path(intent.url or ""):
            found.append(policy.file_read(opened))
        self.on_command = None
        if triggers.command:
            self.on_command = policy.command(triggers.command, _file_url_path(triggers.url))
            found.append(self.on_command)
        if triggers.concern:
            found.append(ask("concern", "", triggers.concern))
        return [each for each in found if each.decision != "allow"]

    def remember(self) -> None:
        """Remembers the last input's app and host as allowed, so that nobody is asked again."""
        self._allowed_places.update(self._new_places)

    def _is_launched(self, app: tuple[str, ...]) -> bool:
        """Tells whether the run launched this app, which is then the first app that it saw."""
        if self._began.command.launch and not self._launched:
            self._launched = app
        return app == self._launched


def _file_url_path(url: str) -> Path | None:
    return Path(unquote(urlsplit(url).path)) if url.startswith("file:") else None


def _gate_advice(id: str, is_for_person: bool, may_have_created: bool) -> Fix:
    gate, approve = Flag("gate"), Call("approve", id)
    by_person = Fix("{} at a terminal; then repeat with {} {}.", approve, Flag("approval"), id)
    if is_for_person:
        return Fix("Only a person can open this gate, with {}", by_person)
    created = Fix(", or {} created if this run made the data", gate) if may_have_created else ""
    return Fix(
        "Ask the user. Repeat with {0} requested if they asked for this, "
        "{0} approved once they say go{1}. Or they run {2}",
        gate,
        created,
        by_person,
    )


def _find_hazards(
    request: StepRequest, triggers: Triggers, owner: Owner, added: CustomWords
) -> Iterator[Hazard | None]:
    placement, claimed = triggers.placement, request.command.target_name or ""
    nearby = triggers.nearby if owner == "third-party" else ()
    yield triggers.known_hazard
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


def _why_upload_or_key_is_gated(request: StepRequest, aim: Aim, is_third_party: bool) -> str | None:
    """Returns the reason to gate an upload or a key, which have no label to go by."""
    intent, chord = request.intent, request.intent.chord
    if is_third_party and intent.action == "upload":
        return "it hands a file to a third party"
    if not chord:
        return None
    is_harmless = aim.triggers.is_on_empty_cell or (aim.target and aim.target.takes_text)
    if chord.key == "Delete" and not is_harmless:
        return "the Delete key, outside a text field, deletes"
    is_shortcut = is_third_party and {"Control", "Meta"}.intersection(chord.modifiers)
    return f"{SHORTCUTS[chord.key]} ({chord})" if is_shortcut and chord.key in SHORTCUTS else None


def _action_fingerprint(request: StepRequest, aim: Aim) -> str:
    """Hashes what the action would do, whichever way the caller names its target."""
    intent, element = request.intent, aim.target and aim.target.element
    facts = (
        (intent.action, intent.text, intent.chord, intent.url, intent.files, intent.destination),
        element and (element.ref, element.role, element.name, element.row),
        (intent.modifiers, intent.hold, intent.folder_contents),
        aim.triggers,
        intent.target and intent.target.at,
    )
    return sha256(ascii(facts).encode()).hexdigest()
