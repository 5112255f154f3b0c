"""One failed sign-in is the limit, so that a run cannot lock an account."""

from collections import Counter

from skfiy.core.surface import Aim, Surface
from skfiy.core.wishes import Wish
from skfiy.model.errors import Refused
from skfiy.policy.gates import is_submit_like

Label = tuple[str, str]


class SignIn:
    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._field: Label | None = None
        """The one that holds a password."""
        self._form: list[Label] | None = None
        """The fields at the time of a submission whose outcome is still open."""
        self._has_failed = False

    async def check_limit(self) -> None:
        await self.review()
        if self._has_failed:
            raise Refused(
                "login_attempt_limit",
                "A sign-in has failed in this run, and another try might lock the account.",
                "Give the goal the verdict blocked, and ask the user to check the credentials.",
            )

    async def before_input(self, wish: Wish, aim: Aim) -> None:
        intent, target = wish.intent, aim.target
        label = (target.element.role, target.element.name) if target else None
        if is_password_step(wish) or (target and target.is_password and intent.text):
            self._field = label
        elif intent.action == "fill" and label == self._field:
            self._field = None
        is_enter = (intent.chord and intent.chord.key == "Enter") or "\n" in (intent.text or "")
        submits = aim.triggers.submits or any(map(is_submit_like, aim.triggers.labels))
        if self._field and (submits or (is_enter and target and target.takes_text)):
            self._form = None if self._surface.dialog else await self._fields()

    async def review(self) -> None:
        """To be called once the submission has settled."""
        before, field = self._form, self._field
        if before is None or self._surface.dialog:
            return
        now = await self._fields()
        is_still_there = any(old == new == field for old, new in zip(before, now, strict=False))
        self._has_failed |= is_still_there and Counter(now) <= Counter(before)
        self._form = self._field = None

    async def _fields(self) -> list[Label]:
        fields = await self._surface.text_fields()
        return [(field.element.role, field.element.name) for field in fields]


def is_password_step(wish: Wish) -> bool:
    return (wish.command.secret or "").lower() == "password" and not wish.command.url
