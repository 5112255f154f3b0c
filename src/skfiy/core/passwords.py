"""Secrets on their way into an app: filling them in, learning typed ones, and the sign-in limit."""

from collections import Counter
from typing import TypeVar
from urllib.parse import quote

from msgspec.structs import replace

from skfiy.core.answer import StepDraft
from skfiy.core.journal import RedactingJournal
from skfiy.core.listener import StepListener
from skfiy.core.observer import GRACE_SECONDS, app_timeout
from skfiy.core.request import StepRequest, resolve_url, secret_names
from skfiy.core.surface import Aim, HasFields, HasHttpSignIn, SignInHistory, Surface, Target
from skfiy.evidence.detection import secret_kind_of_field
from skfiy.evidence.redaction import marker_labels, replace_markers
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Check
from skfiy.model.entries import BeginEntry
from skfiy.model.errors import BadInput, NoCredentials, Refused
from skfiy.model.fixes import COMMAND_LINE, Fix, Flag
from skfiy.policy.credentials import Credentials
from skfiy.policy.hazards import is_submit_like
from skfiy.policy.origins import OPAQUE_ORIGIN, origin_of, parse_origin

SHORTEST_CODE = 3
PAGE_SCHEMES = ("http:", "https:", "file:", "blob:", "data:", "about:")

AnyStep = TypeVar("AnyStep", Act, Check)
RoleAndName = tuple[str, str]


class SecretInputs:
    """Puts the values of `--secret`, and of markers such as `[token]`, into a command."""

    def __init__(
        self,
        credentials: Credentials,
        journal: RedactingJournal,
        began: BeginEntry,
        landing_url: str,
    ) -> None:
        """`landing_url` differs from the target if that redirected, such as to a sign-in page."""
        self._credentials, self._secrets, self._journal = credentials, journal.secrets, journal
        aliases = _origin_aliases(origin_of(began.url))
        self._origins = {*aliases, origin_of(landing_url)} - {OPAQUE_ORIGIN}
        self._origins.update(map(parse_origin, began.command.allow_origin))

    def values(self, command: Act, caller: Caller) -> dict[str, str]:
        """Looks each named secret up in the credentials, then among those that the run found."""
        values = {}
        for name in secret_names(command):
            try:
                values[name] = self._credentials.secret(name, caller)
            except NoCredentials:
                if not (found := self._secrets.detected.get(name)):
                    raise
                values[name] = found
        return values

    def resolve(self, command: Act, caller: Caller, current_url: str) -> Act:
        """Returns the command with its secrets filled in. The result must never be stored."""
        values = self.values(command, caller)
        for name, value in values.items():
            if value != self._secrets.detected.get(name):
                self._journal.learn(value, name)
        command = self.with_username(command)
        if command.url:
            url = replace_markers(
                command.url, lambda label: quote(values.get(label.lower(), ""), safe="")
            )
            return replace(command, url=self._restore_url(url, caller, current_url))
        if values and command.text:
            text = replace_markers(command.text, lambda label: values.get(label.lower()))
            return replace(command, text=text)
        return replace(command, text=next(iter(values.values()), command.text))

    def with_username(self, command: AnyStep) -> AnyStep:
        """Fills in `[username]`, which a caller may copy from an answer into a command."""
        restore = self._secrets.restore_username
        return replace(
            command,
            name=command.name and restore(command.name),
            row=command.row and restore(command.row),
            selector=command.selector and restore(command.selector),
            test_id=command.test_id and restore(command.test_id),
            expect=tuple(map(restore, command.expect)),
        )

    def why_gated(self, command: Act, url: str) -> str:
        """Returns the reason to gate a step that gives a secret to another origin, if it does."""
        origin = origin_of(url)
        if not command.secret or origin in self._origins or not url.startswith(PAGE_SCHEMES):
            return ""
        # A person reads a gate's reason, in the approval and in the report.
        flag = COMMAND_LINE.flag(Flag("allow_origin"))
        return f"it gives a secret to {origin}, which is not the target or in {flag}"

    def _restore_url(self, url: str, caller: Caller, current_url: str) -> str:
        if not marker_labels(url):
            return url
        origin = origin_of(
            resolve_url(replace_markers(url.strip(), lambda _: "x"), current_url, caller)
        )
        if origin != OPAQUE_ORIGIN:
            url = self._secrets.restore_url(url, origin, is_own=origin in self._origins)
        if label := next(filter(self._secrets.has_label, marker_labels(url)), None):
            message = f"The address has [{label}], which no address of {origin} had in this run."
            fix = Fix("To fill it in, add {} {}.", Flag("secret"), label)
            raise BadInput("unknown_marker", message, fix)
        return url


def _origin_aliases(origin: str) -> set[str]:
    """Returns the origin with and without `www.` and TLS, since sites redirect between them."""
    scheme, _, host = origin.partition("://")
    bare = host.removeprefix("www.")
    return {f"{each}://{name}" for each in {scheme, "https"} for name in (bare, f"www.{bare}")}


class PasswordEntry(StepListener):
    """Makes a secret of any text that is typed into a password, card or one-time code field."""

    def __init__(self, journal: RedactingJournal) -> None:
        self._journal = journal
        self._pressed = ""
        """The single keys pressed in a password field. Only the whole word is worth hiding."""

    def after_aim(self, request: StepRequest, aim: Aim, draft: StepDraft) -> None:
        intent, is_password = request.intent, bool(aim.target and aim.target.is_password)
        key = intent.chord.key if intent.chord and is_password else ""
        if len(key) == 1:
            draft.command = replace(draft.command, key="[password]")
            if intent.chord and set(intent.chord.modifiers) <= {"Shift"}:
                self._pressed += key
        elif key == "Backspace":
            self._pressed = self._pressed[:-1]
        else:
            self._journal.learn(self._pressed, "password")
            self._pressed = ""
        is_typed = intent.action not in ("select", "eval")
        if aim.target and is_typed and (text := (intent.text or "").strip("\n")):
            self._learn_text(text, aim.target, draft)

    def _learn_text(self, text: str, target: Target, draft: StepDraft) -> None:
        field, secrets = target.element.name, self._journal.secrets
        command = draft.command
        assert isinstance(command, Act)
        # If the command has text of its own, its secret is only a part of what is typed.
        label = command.secret.lower() if command.secret and not command.text else None
        if target.is_password:
            label = secrets.label_password(text, label)
            if text != secrets.detected.get(label):
                self._journal.learn(text, label)
        elif not label and len(text) >= SHORTEST_CODE and secrets.redact(text) == text:
            kind = target.secret_kind or secret_kind_of_field(field, text)
            label = kind and secrets.add_detected(text, kind)
        if label:
            secrets.add_field_value(field, text, label, is_shown=not target.is_password)


class SignInLimit(StepListener):
    """Refuses the password after one failed sign-in, so that a run cannot lock an account."""

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._password_field: RoleAndName | None = None
        self._submitted_form: list[RoleAndName] | None = None
        """The fields as they were at a submission whose outcome is not yet known."""
        self._history = surface.sign_ins if isinstance(surface, HasHttpSignIn) else SignInHistory()

    async def before_action(self, request: StepRequest) -> None:
        if not _enters_password(request):
            return
        await self.after_settle()
        if self._history.has_failed:
            raise sign_in_limit_error()

    async def before_arm(self, request: StepRequest, aim: Aim, draft: StepDraft) -> None:
        intent, target = request.intent, aim.target
        field = (target.element.role, target.element.name) if target else None
        if _enters_password(request) or (target and target.is_password and intent.text):
            self._password_field = field
        elif intent.action == "fill" and field == self._password_field:
            self._password_field = None
        is_enter = (intent.chord and intent.chord.key == "Enter") or "\n" in (intent.text or "")
        submits = aim.triggers.submits or any(map(is_submit_like, aim.triggers.labels))
        if self._password_field and (submits or (is_enter and target and target.takes_text)):
            async with app_timeout(request.timeout + GRACE_SECONDS):
                self._submitted_form = None if self._surface.dialog else await self._text_fields()

    async def after_settle(self) -> None:
        """Counts a sign-in as failed if the same form is still there afterwards."""
        before, field = self._submitted_form, self._password_field
        if before is None or self._surface.dialog:
            return
        async with app_timeout():
            now = await self._text_fields()
        is_still_there = any(old == new == field for old, new in zip(before, now, strict=False))
        if is_still_there and Counter(now) <= Counter(before):
            self._history.has_failed = True
        self._submitted_form = self._password_field = None

    async def _text_fields(self) -> list[RoleAndName]:
        fields = await self._surface.text_fields() if isinstance(self._surface, HasFields) else []
        return [(field.element.role, field.element.name) for field in fields]


def sign_in_limit_error() -> Refused:
    return Refused(
        "login_attempt_limit",
        "A sign-in has failed in this run, and another try might lock the account.",
        "Give the goal the verdict blocked, and ask the user to check the credentials.",
    )


def _enters_password(request: StepRequest) -> bool:
    return (request.command.secret or "").lower() == "password" and not request.command.url
