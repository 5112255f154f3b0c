"""What a caller can expect of a step or a goal."""

from dataclasses import dataclass

from skfiy.model.errors import BadInput, suggest

NEED_AN_OPERAND = ("text", "no-text", "request")
MAY_HAVE_ONE = ("url", "title", "value", "exit", "failure")
TAKE_NONE = ("checked", "unchecked", "download", "dialog", "clean", "focus", "screen")
KINDS = NEED_AN_OPERAND + MAY_HAVE_ONE + TAKE_NONE


@dataclass(frozen=True)
class Condition:
    kind: str
    operand: str | None = None

    @classmethod
    def parse(cls, source: str) -> "Condition":
        kind, equals, operand = source.partition("=")
        kind = kind.strip()
        if kind not in KINDS:
            fix = suggest(kind, KINDS) if equals else f"{suggest(kind, KINDS)} For text: text=…"
            raise BadInput("bad_condition", f"{source!r} is not a condition.", fix)
        if kind in TAKE_NONE and equals:
            raise BadInput("bad_condition", f"{kind} takes no value.", f"Write just {kind}.")
        # Blank text is part of every page, so such a condition could not fail.
        if kind != "value" and not operand.strip() and (equals or kind in NEED_AN_OPERAND):
            raise BadInput("bad_condition", f"{source!r} needs a value.", f"Write {kind}=….")
        if kind == "exit" and equals and not operand.isdecimal():
            raise BadInput("bad_condition", f"{source!r} names no exit code.", "Write exit=0.")
        return cls(kind, operand if equals else None)

    @property
    def is_about_target(self) -> bool:
        return self.kind in ("value", "checked", "unchecked")

    def __str__(self) -> str:
        return self.kind if self.operand is None else f"{self.kind}={self.operand}"
