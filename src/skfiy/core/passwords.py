"""Whatever is typed into a field for a password, a card or a code is a secret from then on."""

from msgspec.structs import replace

from skfiy.core.answer import Draft
from skfiy.core.scribe import Scribe
from skfiy.core.surface import Aim, Target
from skfiy.core.wishes import Wish
from skfiy.evidence.detection import kind_of_field
from skfiy.model.commands import Act

SHORTEST_CODE = 3


class PasswordEntry:
    def __init__(self, scribe: Scribe) -> None:
        self._scribe = scribe
        self._pressed = ""
        """Single keys, which are worth hiding only as the word that they come to."""

    def before_input(self, wish: Wish, aim: Aim, draft: Draft) -> None:
        intent, is_password = wish.intent, bool(aim.target and aim.target.is_password)
        key = intent.chord.key if intent.chord and is_password else ""
        if len(key) == 1:
            draft.command = replace(draft.command, key="[password]")
            is_character = intent.chord and set(intent.chord.modifiers) <= {"Shift"}
            self._pressed += key if is_character else ""
        elif key == "Backspace":
            self._pressed = self._pressed[:-1]
        else:
            self._scribe.learn(self._pressed, "password")
            self._pressed = ""
        if aim.target and intent.action != "select" and (text := (intent.text or "").strip("\n")):
            self._note_text(text, aim.target, draft)

    def _note_text(self, text: str, target: Target, draft: Draft) -> None:
        field, secrets = target.element.name, self._scribe.secrets
        asked = draft.command
        assert isinstance(asked, Act)
        # With text of its own, the step's secret is only a part of what is typed.
        label = asked.secret.lower() if asked.secret and not asked.text else None
        if target.is_password:
            label = label or "password"
            if text != secrets.found.get(label):
                self._scribe.learn(text, label)
        elif not label and len(text) >= SHORTEST_CODE and secrets.text(text) == text:
            kind = target.secret_kind or kind_of_field(field, text)
            label = kind and secrets.add_found(text, kind)
        if label:
            secrets.note_entry(field, text, label, is_shown=not target.is_password)
