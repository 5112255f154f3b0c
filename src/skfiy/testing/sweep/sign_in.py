"""Signs a sweep's run in, by a scenario's steps or with the credentials on a plain form."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from msgspec.structs import replace

from skfiy.core.plan import target_url
from skfiy.core.player import PlayEnding, StepPlayer
from skfiy.model.commands import Act
from skfiy.model.errors import Refused, SkfiyError
from skfiy.model.steps import Step
from skfiy.policy.hazards import is_submit_like
from skfiy.testing.scenario import Scenario
from skfiy.testing.sweep.navigator import STEP_SECONDS, AppState, Navigator, stopped_error
from skfiy.testing.sweep.safety import SafetyRules, is_sign_in_text
from skfiy.testing.sweep.screens import TEXT_FIELD_ROLES, SweepScreen

MAX_REPEATED_SIGN_INS = 4
MAX_FORM_CONTROLS = 6
"""A page with a password field and at most this many controls is taken for a sign-in page."""


@dataclass
class SweepSignIn:
    """Signs one run in, and signs it in again if its session is lost."""

    navigator: Navigator
    scenario: Scenario | None
    has_password: bool
    has_signed_in: bool = False
    _start_url: str = ""
    _repeats: int = 0

    async def start(self) -> None:
        """Signs in if there is a way to, and leaves the run where the sweep starts."""
        navigator = self.navigator
        await navigator.scan()
        with navigator.allowing_writes():
            has_navigated = await self._sign_in()
            if has_navigated:
                await navigator.load(navigator.run.began.url)
        self._start_url = navigator.screen.url
        navigator.state = AppState(self._start_url)
        if not navigator.screen.password:
            navigator.restore_sign_in = self._restore_session

    async def _sign_in(self) -> bool:
        """Signs in by the scenario or the form. Returns whether that loaded another page."""
        navigator = self.navigator
        if self.scenario:
            await self._play_scenario(self.scenario)
            self.has_signed_in = True
            return True
        if not self.has_password:
            return False
        has_navigated = await self._follow_sign_in_link()
        if _has_sign_in_form(navigator.screen):
            if not navigator.safety.site.contains(navigator.screen.url):
                fix = "Give --sign-in a scenario for it."
                raise _sign_in_error("Its form is on another origin.", fix)
            await self._submit_form()
            self.has_signed_in = True
        return has_navigated

    async def _follow_sign_in_link(self) -> bool:
        """Goes from a public page to the app's own sign-in page. Returns whether it did."""
        navigator = self.navigator
        if _has_sign_in_form(navigator.screen):
            return False
        for control in navigator.screen.controls.values():
            is_sign_in_link = control.hints.link and is_sign_in_text(control.element.name)
            if is_sign_in_link and not navigator.safety.skip_reason(control):
                await navigator.load(control.hints.link)
                return True
        return False

    async def _restore_session(self) -> None:
        """Signs in again if the start page asks for a password, which shows the session lost."""
        navigator = self.navigator
        await navigator.load(self._start_url)
        if not navigator.screen.password:
            return
        self._repeats += 1
        if self._repeats > MAX_REPEATED_SIGN_INS or not (self.scenario or self.has_password):
            fix = "Give --skip the name of the control that signs out; the report shows the steps."
            raise Refused("signed_out", "The sign-in was lost.", fix)
        with navigator.allowing_writes():
            await self._sign_in()

    async def _play_scenario(self, scenario: Scenario) -> None:
        run = self.navigator.run
        steps = [step for goal in scenario.goals for step in goal.steps]

        def on_step(index: int, answer: Step | SkfiyError) -> bool:
            if isinstance(answer, SkfiyError):
                raise answer
            if answer.status is not steps[index].wanted:
                cause = f"{scenario.name}:{steps[index].line} was {answer.status}. {answer.reason}"
                raise _sign_in_error(cause.strip(), "Try the scenario alone, with `skfiy run`.")
            return True

        if run.descriptor.is_own_browser:
            await self.navigator.load(target_url(scenario.begin.target, scenario.caller))
        commands = [replace(step.command, goal=None) for step in steps]
        player = StepPlayer(run, scenario.caller, owns_run=True)
        if await player.play(commands, on_step) is PlayEnding.STOPPED:
            raise stopped_error()
        await self.navigator.scan()

    async def _submit_form(self) -> None:
        navigator, password = self.navigator, self.navigator.screen.password
        assert password
        controls = list(navigator.screen.controls.values())
        index = controls.index(password)
        names = [each for each in controls[:index] if each.element.role == "textbox"]
        if names:
            await navigator.step(Act(action="fill", ref=names[-1].element.ref, secret="username"))
        await navigator.step(Act(action="fill", ref=password.element.ref, secret="password"))
        buttons = (each for each in controls[index:] if each.element.role == "button")
        button = next((each for each in buttons if is_submit_like(each.element.name)), None)
        if button:
            await navigator.step(Act(action="click", ref=button.element.ref, timeout=STEP_SECONDS))
        else:
            await navigator.step(Act(action="press", key="Enter", timeout=STEP_SECONDS))
        # The form may come back under another address.
        if (again := navigator.screen.password) and again.element.name == password.element.name:
            raise _sign_in_error("The form is still there.", "Check the credentials.")


def is_sign_in_page(screen: SweepScreen, safety: SafetyRules) -> bool:
    """Tells whether the screen asks to sign in. A form that `--skip` names does not count."""
    controls = list(screen.controls.values())
    address = urlsplit(screen.url)
    has_sign_in_url = is_sign_in_text(f"{address.path} {address.fragment}")
    buttons = [
        each
        for each in controls
        if each.element.role == "button" and is_sign_in_text(each.element.name)
    ]
    fields = [each for each in controls if each.element.role in TEXT_FIELD_ROLES]
    if any(each and safety.is_skipped_by_user(each) for each in (*buttons, screen.password)):
        return False
    if _has_sign_in_form(screen):
        is_only_a_form = len(controls) <= MAX_FORM_CONTROLS and len(fields) <= 2
        return has_sign_in_url or bool(buttons) or is_only_a_form
    # Some pages ask for the name first, and some only offer other sites' accounts.
    return has_sign_in_url and not screen.password and bool(buttons or len(fields) == 1)


def _has_sign_in_form(screen: SweepScreen) -> bool:
    """Tells whether the screen has exactly one password field. Two would set a password."""
    return len([each for each in screen.controls.values() if each.has("password")]) == 1


def _sign_in_error(cause: str, fix: str) -> Refused:
    return Refused("sign_in_failed", f"The sign-in failed. {cause}", fix)
