"""Signs a run in: by a scenario's steps, or with the credentials on a plain sign-in form."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from msgspec.structs import replace

from skfiy.core.plan import target_url
from skfiy.model.commands import Act
from skfiy.model.errors import Refused
from skfiy.policy.hazards import is_submit_like
from skfiy.testing.scenario import Scenario
from skfiy.testing.sweep.navigator import SECONDS, Place, Walker
from skfiy.testing.sweep.safety import Caution, signs_in
from skfiy.testing.sweep.screens import TYPED, Screen

MOST_SIGN_INS = 4
FEW_CONTROLS = 6
"""A page with a password and no more controls than this is there only to ask for it."""


@dataclass
class Entrance:
    walker: Walker
    scenario: Scenario | None
    has_password: bool
    home: str = ""
    """Where the sweep starts, once it is signed in."""
    has_signed_in: bool = False
    _count: int = 0

    async def enter(self) -> None:
        walker = self.walker
        await walker.look()
        with walker.signing_in():
            has_left = await self._sign_in()
            if has_left:
                await walker.load(walker.run.began.url)
        self.home = walker.screen.url
        walker.place = Place(self.home)
        if not walker.screen.password:
            walker.recover = self._recover

    async def _sign_in(self) -> bool:
        """Says whether it has gone elsewhere for that."""
        walker = self.walker
        if self.scenario:
            await self._play(self.scenario)
            self.has_signed_in = True
            return True
        has_left = self.has_password and await self._follow_link()
        if self.has_password and _is_sign_in(walker.screen):
            if not walker.caution.site.holds(walker.screen.url):
                raise _failed("Its form is on another origin.", "Give --sign-in a scenario for it.")
            await self._fill_in()
            self.has_signed_in = True
        return has_left

    async def _follow_link(self) -> bool:
        """From a public page to the app's own sign-in page."""
        walker, caution = self.walker, self.walker.caution
        links = (each for each in walker.screen.controls.values() if each.hints.link)
        link = next((c for c in links if signs_in(c.element.name) and not caution.against(c)), None)
        if not link or _is_sign_in(walker.screen):
            return False
        await walker.load(link.hints.link)
        return True

    async def _recover(self) -> None:
        """A form that asks for a password may be just that, so the start is looked at too."""
        walker = self.walker
        await walker.load(self.home)
        if not walker.screen.password:
            return
        self._count += 1
        if self._count > MOST_SIGN_INS or not (self.scenario or self.has_password):
            fix = "Give --skip the name of the control that signs out; the report shows the steps."
            raise Refused("signed_out", "The sign-in was lost.", fix)
        with walker.signing_in():
            await self._sign_in()

    async def _play(self, scenario: Scenario) -> None:
        run = self.walker.run
        if run.began.surface == "web":
            await self.walker.load(target_url(scenario.begin.target, scenario.caller))
        for planned in (step for goal in scenario.goals for step in goal.steps):
            step = await run.take(replace(planned.command, goal=None), scenario.caller)
            if step.status is not planned.wanted:
                cause = f"{scenario.name}:{planned.line} was {step.status}. {step.reason}"
                raise _failed(cause.strip(), "Try the scenario alone, with `skfiy run`.")
        await self.walker.look()

    async def _fill_in(self) -> None:
        walker, password = self.walker, self.walker.screen.password
        assert password
        controls = list(walker.screen.controls.values())
        at = controls.index(password)
        names = [each for each in controls[:at] if each.element.role == "textbox"]
        if names:
            await walker.step(Act(action="fill", ref=names[-1].element.ref, secret="username"))
        await walker.step(Act(action="fill", ref=password.element.ref, secret="password"))
        buttons = (each for each in controls[at:] if each.element.role == "button")
        button = next((each for each in buttons if is_submit_like(each.element.name)), None)
        if button:
            await walker.step(Act(action="click", ref=button.element.ref, timeout=SECONDS))
        else:
            await walker.step(Act(action="press", key="Enter", timeout=SECONDS))
        # The form may come back under another address.
        if (again := walker.screen.password) and again.element.name == password.element.name:
            raise _failed("The form is still there.", "Check the credentials.")


def is_sign_in_page(screen: Screen, caution: Caution) -> bool:
    """Unlike a settings page with a password. `--skip` can say that it is not to be got past."""
    controls = list(screen.controls.values())
    address = urlsplit(screen.url)
    is_at_sign_in = signs_in(f"{address.path} {address.fragment}")
    buttons = [c for c in controls if c.element.role == "button" and signs_in(c.element.name)]
    fields = [each for each in controls if each.element.role in TYPED]
    if any(map(caution.is_unwanted, [*buttons, *filter(None, [screen.password])])):
        return False
    if _is_sign_in(screen):
        is_alone = len(controls) <= FEW_CONTROLS and len(fields) <= 2
        return is_at_sign_in or bool(buttons) or is_alone
    # Some ask for the name first, and some only offer other sites' accounts.
    return is_at_sign_in and not screen.password and bool(buttons or len(fields) == 1)


def _is_sign_in(screen: Screen) -> bool:
    """A form with two passwords sets one."""
    return sum(each.has("password") for each in screen.controls.values()) == 1


def _failed(cause: str, fix: str) -> Refused:
    return Refused("sign_in_failed", f"The sign-in failed. {cause}", fix)
