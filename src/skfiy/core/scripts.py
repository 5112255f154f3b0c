"""Runs the caller's scripts so that they give out no secret. `eval --write` is also a step."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from skfiy.core.answer import StepDraft
from skfiy.core.gate import Gate
from skfiy.core.journal import RedactingJournal, injection_findings
from skfiy.core.listener import StepListener
from skfiy.core.observer import GRACE_SECONDS, app_timeout
from skfiy.core.request import StepRequest
from skfiy.core.settling import POLL_SECONDS
from skfiy.core.surface import Aim, HasScripts, HiddenText, PageTexts, StepRefused, Surface
from skfiy.evidence.detection import secret_kind_of_field
from skfiy.host.load import load_factor
from skfiy.model.actions import InputKind
from skfiy.model.commands import Eval
from skfiy.model.elements import shorten
from skfiy.model.errors import SkfiyError
from skfiy.model.intents import TargetQuery
from skfiy.model.steps import ConditionResult, Status, json_text

MAX_VALUE = 8000
SHORTEST_PART = 8
"""A shorter secret may be a part of any text, so it is hidden only as a whole value."""
SHORTEST_STORED = 12
_TOKEN = re.compile(r"[\w+/=.~-]{20,}")
_NAMES_STORAGE = re.compile("cookie|storage", re.IGNORECASE)


class Scripts(StepListener):
    """Decides what a script may read, and redacts its value."""

    def __init__(self, surface: Surface, gate: Gate, journal: RedactingJournal) -> None:
        self._surface, self._gate, self._journal = surface, gate, journal
        self._withholds_value = False

    async def read(self, command: Eval, timeout: float, draft: StepDraft) -> None:
        """Runs a script that changes nothing. With `equals`, repeats it until that holds."""
        deadline = time.monotonic() + timeout * load_factor()
        while True:
            try:
                async with app_timeout(timeout + GRACE_SECONDS):
                    self._set_value(await self._read_once(command, timeout), draft)
            except SkfiyError as error:
                raise error.redacted(lambda text: shorten(self._journal.redact(text))) from None
            if command.equals is None or _is_equal(draft.answer.value, command.equals):
                return draft.conclude(Status.OBSERVED, fix=draft.answer.fix)
            if time.monotonic() >= deadline:
                draft.answer.conditions = [ConditionResult(f"equals={command.equals}", False)]
                return draft.conclude(Status.UNEXPECTED, "the script has another value")
            await asyncio.sleep(POLL_SECONDS)

    async def before_action(self, request: StepRequest) -> None:
        """Denies a script that writes while it could carry a secret off, by any route."""
        if request.intent.spec.kind is not InputKind.SCRIPT:
            return
        async with app_timeout():
            texts = await self._texts(request.intent.target)
        secrets = self._journal.secrets
        if texts.in_fields or any(secrets.contains_named_secret(text) for _, text in texts.shown):
            fix = "Submit or clear its field first."
            raise StepRefused(Status.DENIED, "the page holds a secret, which it could copy", fix)
        if self._is_third_party(texts) and (texts.stored or texts.has_databases):
            reason = "it could read the cookies or the storage of a third party's app"
            raise StepRefused(Status.DENIED, reason, "Use the app's own controls.")
        names_storage = _NAMES_STORAGE.search(request.intent.text or "")
        self._withholds_value = bool(names_storage and any(self._secrets_in(texts.stored)))

    async def before_arm(self, request: StepRequest, aim: Aim, draft: StepDraft) -> None:
        if request.command.wait_approval:  # The page may have changed while a person decided.
            await self.before_action(request)

    def after_effects(self, draft: StepDraft) -> None:
        if draft.script_value is not None and self._withholds_value:
            draft.answer.value = "[withheld, as the page stores a secret]"
        elif draft.script_value is not None:
            self._set_value(draft.script_value, draft)

    async def _texts(self, target: TargetQuery | None) -> PageTexts:
        assert isinstance(self._surface, HasScripts)
        texts = await self._surface.page_texts(target)
        self._journal.apply_new_secrets()
        return texts

    async def _read_once(self, command: Eval, timeout: float) -> str:
        assert isinstance(self._surface, HasScripts)
        target = TargetQuery(command.ref) if command.ref else None
        texts = await self._texts(target)
        hidden = {*self._secrets_in([*texts.shown, *texts.stored])}
        hidden.update(_hidden(each, "password") for each in texts.in_fields)
        if is_third_party := self._is_third_party(texts):
            hidden.update(_possible_tokens(texts))
        redact = None if is_third_party else self._journal.redact
        return await self._surface.read_script(command.script, target, [*hidden], redact, timeout)

    def _is_third_party(self, texts: PageTexts) -> bool:
        return self._gate.owner_of(texts.url) == "third-party"

    def _secrets_in(self, entries: list[tuple[str, str]]) -> Iterator[HiddenText]:
        for name, text in dict.fromkeys(entries):
            found = self._journal.secrets.found_in(text)
            if kind := secret_kind_of_field(name, text):
                found.setdefault(text, kind)
            yield from (_hidden(value, label) for value, label in found.items())

    def _set_value(self, json: str, draft: StepDraft) -> None:
        """Redacts the value before it is cut, since a part of a secret is not recognized."""
        value: object = json
        with suppress(msgspec.DecodeError):
            value = self._journal.redact(msgspec.json.decode(json))
        text = json_text(value)
        # The redaction of data leaves the keys of an object as they are.
        redacted = text if isinstance(value, str) else self._journal.redact(text)
        if len(text) > MAX_VALUE:
            value = shorten(value if isinstance(value, str) else redacted, MAX_VALUE)
            draft.answer.fix = f"The value is cut to {MAX_VALUE} characters. Ask for a part of it."
        elif redacted != text:
            value = redacted
        draft.answer.value = value
        draft.answer.findings += [
            each for each in injection_findings([redacted]) if each not in draft.answer.findings
        ]


def _hidden(value: str, label: str) -> HiddenText:
    return HiddenText(value, f"[{label}]", len(value) < SHORTEST_PART)


def _possible_tokens(texts: PageTexts) -> Iterator[HiddenText]:
    """Yields what a third party stores or keeps out of sight, whatever it looks like."""
    stored = [text for _, text in texts.stored]
    parts = (part for text in stored for part in _TOKEN.findall(text))
    for text in (*stored, *parts, *texts.unshown):
        if len(text) >= SHORTEST_STORED:
            yield _hidden(text, "hidden")


def _is_equal(value: object, wanted: str) -> bool:
    """Compares a text as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value == wanted
    try:
        other = msgspec.json.decode(wanted)
    except (msgspec.DecodeError, RecursionError):
        return False
    return bool(value == other) and isinstance(value, bool) == isinstance(other, bool)
