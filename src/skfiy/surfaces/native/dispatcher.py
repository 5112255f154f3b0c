"""Sends an action to an app by the least intrusive method that is known to work.

The methods, in order, are an accessibility action, events that are posted to the app's process,
and the real pointer and keyboard. A method counts only if it leaves the app as a person's input
would. `SENDERS` says how each action is sent.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from skfiy.core.surface import InputNotSent, StepRefused
from skfiy.host.desktop.blockers import or_private_desktop
from skfiy.model.actions import SINGLE_CLICKS
from skfiy.model.elements import Point
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Fix, Flag
from skfiy.model.steps import Status
from skfiy.surfaces.native.backend import (
    AccessibilityAction,
    AppNotResponding,
    InputEvent,
    MouseButton,
    MouseClick,
    MouseMove,
    UnsupportedOperation,
    centre,
    contains,
)
from skfiy.surfaces.native.monitor import AppMonitor
from skfiy.surfaces.native.scrolling import reveal, wheel_to
from skfiy.surfaces.native.sending import (
    SENDERS,
    AccessibilityCall,
    ActionSender,
    InputPlan,
    acts_on_release,
    key_press,
    plan_click_events,
    takes_focus_from_field,
)
from skfiy.surfaces.native.session import DesktopSession
from skfiy.surfaces.native.snapshot import CHOICES, MENU_ITEMS, AppSnapshot, UiElement, id_of
from skfiy.surfaces.native.targets import ResolvedAction, options_of

FOCUS_SECONDS = 2.0
FADE_SECONDS = 0.4
"""A theme's transition from one appearance to the next takes about half of this time."""
FRAME_SECONDS = 0.05


class InputDispatcher:
    """Plans how an action is sent, prepares the app for it, and sends it once."""

    def __init__(self, monitor: AppMonitor, session: DesktopSession) -> None:
        self._monitor, self._session, self._backend = monitor, session, monitor.backend
        self._rejected_calls: set[tuple[int, AccessibilityAction]] = set()
        """The element ids and actions that the backend rejected, which a retry must avoid."""
        self._edited_id: int | None = None
        """The field that was last typed into. The app may not have its text until it is left."""

    async def plan(self, action: ResolvedAction) -> InputPlan:
        """Chooses the input method. Refuses to use the real pointer and focus without consent."""
        intent = action.intent
        if not (sender := SENDERS.get(intent.action)):
            message = f"A desktop app takes no {intent.action}."
            raise BadInput("usage", message, f"Use one of: {', '.join(SENDERS)}.")
        if intent.modifiers or intent.hold is not None:
            flag = Flag("modifier" if intent.modifiers else "hold")
            raise BadInput("usage", Fix("A desktop app takes no {}.", flag), "Leave it out.")
        if not intent.foreground:
            if plan := await self._plan_in_background(sender, action):
                return plan
            if not self._session.has_consent:
                self._rejected_calls.clear()
                cause = self._foreground_reason(action)
                reason = f"{cause}, so this needs the real pointer and focus"
                advice = Fix("Ask the user. Then repeat with {}", Flag("foreground"))
                fix = or_private_desktop(advice)
                raise StepRefused(Status.FOREGROUND_REQUIRED, reason, fix)
        return self._plan_in_foreground(sender, action)

    async def prepare(self, plan: InputPlan, hovers: bool) -> AppSnapshot:
        """Raises the window, focuses and hovers over the target, then returns the baseline."""
        monitor, session = self._monitor, self._session
        await session.before_input(moves_pointer=plan.point is not None)
        has_disturbed_app = plan.focus is not None
        if window := plan.window_to_raise:
            has_disturbed_app |= await session.bring_to_front(window, plan.point)
            if plan.point and hovers and plan.point != session.state.pointer:
                await self._backend.send(window, [MouseMove(plan.point)])
                has_disturbed_app = True
        monitor.is_in_step = True
        try:
            if plan.focus:
                await self._focus_element(plan.focus)
            if has_disturbed_app:
                monitor.layout_changed_at = time.monotonic()
            is_fading = time.monotonic() < monitor.layout_changed_at + FADE_SECONDS
            # The effect of keys shows in the tree, so they need not wait for a focus ring to fade.
            if is_fading and not plan.focus:
                await self._wait_for_fade()
            if has_disturbed_app or is_fading or await monitor.wait_for_change(0):
                monitor.is_in_step = has_disturbed_app
                await monitor.snapshot()
            await monitor.capture(await monitor.snapshot(max_age=FRAME_SECONDS))
        finally:
            monitor.is_in_step = False
        return monitor.latest

    async def scroll_to_row(self, action: ResolvedAction, plan: InputPlan) -> InputPlan:
        """Turns the wheel if the plan's pointer is to reach a row out of view, and plans anew."""
        row = action.clicked
        if not (row and row.has("offscreen") and plan.point and plan.window):
            return plan
        await self._session.before_input(moves_pointer=True)
        await self._session.bring_to_front(plan.window, plan.point)
        moved = await wheel_to(row, self._monitor)
        if not moved.box:
            reason, fix = "scrolling does not bring it into view", "Scroll to it first."
            raise StepRefused(Status.NOT_VISIBLE, reason, fix)
        action.aim_at(moved)
        return await self.plan(action)

    async def send(
        self, action: ResolvedAction, plan: InputPlan, after_leaving: Callable[[], Awaitable[bool]]
    ) -> None:
        """Sends the input. `after_leaving` waits for a left field, and says whether to go on."""
        if action.uses_keyboard and action.target and action.target.takes_text:
            self._edited_id = action.target.id
        if plan.taking_focus and plan.point:
            await self._click_in_halves(plan, plan.point, after_leaving)
            return
        if plan.taking_focus:
            try:
                await self._focus_element(plan.taking_focus)
            except StepRefused as refusal:
                raise InputNotSent(**vars(refusal)) from None
            if not await after_leaving():
                return
        await self._send_planned(plan)

    async def _send_planned(self, plan: InputPlan) -> None:
        window = plan.window
        try:
            if plan.call:
                await self._perform_call(plan.call)
            elif plan.window_command == "close" and window:
                await self._backend.close(window)
        except UnsupportedOperation as error:
            if plan.call:
                self._rejected_calls.add((plan.call.element.id, plan.call.action))
            fix, may_retry = "Use the app's own controls.", plan.call is not None
            raise InputNotSent(Status.NOT_ENABLED, str(error), fix, may_pass=may_retry) from None
        self._rejected_calls.clear()
        if plan.window_command == "activate" and window:
            await self._session.bring_to_front(window, None)
        events = plan.events
        if plan.option:
            # The list's keys must not reach the window. The step's timeout limits this wait.
            await self._session.wait_for_windows(
                lambda windows: any(each.kind == "popup" for each in windows), math.inf
            )
            await self._send_events(plan, events[:-1])
            await self._wait_for_highlight(plan.option)
            events = events[-1:]
        await self._send_events(plan, events)
        if plan.committing:
            await self._commit(plan, plan.committing)

    async def choose_in_open_list(
        self, plan: InputPlan, field: UiElement, match: Callable[[list[UiElement]], UiElement]
    ) -> None:
        """Chooses from a list that has options only while it is open. Closes it if none fits."""
        monitor = self._monitor

        def shown_options(snapshot: AppSnapshot) -> list[UiElement]:
            options = options_of(snapshot.elements.get(field.id, field))
            return options if snapshot.open_popup and any(each.box for each in options) else []

        try:
            option = match(await monitor.wait_until(shown_options, 2 * FOCUS_SECONDS))
            option = await reveal(option, monitor) if option.has("offscreen") else option
            if self._supports_action(option, "press"):
                await self._perform_call(AccessibilityCall(option, "press"))
            elif option.box and plan.method == "foreground":
                await self._send_events(plan, [MouseClick(centre(option.box))])
            else:
                reason, fix = "its option is out of reach", "Click the list, then the option."
                raise StepRefused(Status.NOT_VISIBLE, reason, fix)
        except StepRefused as refusal:
            if monitor.latest.open_popup:
                await self._send_events(plan, [key_press("Escape")])
                await monitor.wait_until(lambda now: not now.open_popup, FOCUS_SECONDS)
            refusal.may_pass = False
            raise InputNotSent(**vars(refusal)) from None

    async def _click_in_halves(
        self, plan: InputPlan, point: Point, after_leaving: Callable[[], Awaitable[bool]]
    ) -> None:
        """Holds the button while the field commits, so that this is not taken for the result."""
        self._rejected_calls.clear()
        try:
            await self._send_events(plan, [MouseButton(point, is_down=True)])
            await after_leaving()
        finally:
            await asyncio.shield(self._send_events(plan, [MouseButton(point, is_down=False)]))

    async def _commit(self, plan: InputPlan, field: UiElement) -> None:
        """Leaves a field by Tab, since Enter could also answer its dialog, and returns to it."""
        await self._send_events(plan, [key_press("Tab")])
        self._edited_id, monitor = None, self._monitor
        await monitor.wait_until(lambda now: id_of(now.focused) != field.id, FADE_SECONDS)
        if id_of(monitor.latest.front) == field.root.id:
            with suppress(UnsupportedOperation, AppNotResponding):
                await self._perform_call(AccessibilityCall(field, "focus"))

    def _supports_action(self, element: UiElement | None, action: AccessibilityAction) -> bool:
        if not element or (element.id, action) in self._rejected_calls:
            return False
        return action in element.node.actions

    async def _plan_in_background(
        self, sender: ActionSender, action: ResolvedAction
    ) -> InputPlan | None:
        if sender.window_command == "close":
            return InputPlan("process", action.window, window_command="close")
        call = sender.find_call and sender.find_call(action, self._supports_action)
        if call and not self._must_commit(action):
            return InputPlan("accessibility", action.window, call)
        if sender.add_events is plan_click_events:
            return await self._plan_click_with_focus(action, call)
        if not sender.add_events or not action.window:
            return None
        plan = InputPlan("process", action.window)
        if action.uses_keyboard and not action.has_focus:
            if not self._supports_action(action.target, "focus"):
                return None
            plan.focus = action.target
        elif self._must_commit(action) and self._can_focus(action.target):
            plan.focus = action.target
        if call and plan.focus and self._session.is_in_front:
            return InputPlan("accessibility", action.window, call, focus=plan.focus)
        sender.add_events(plan, action, self._supports_action)
        # A window that is not active tells none of its fields that it has lost the focus.
        if not self._session.is_in_front and (plan.committing or self._must_commit(action)):
            return None
        if plan.call and not plan.events:
            return InputPlan("accessibility", action.window, plan.call)
        if plan.events and await self._backend.can_post(action.window, plan.events):
            return plan
        return None

    async def _plan_click_with_focus(
        self, action: ResolvedAction, call: AccessibilityCall | None
    ) -> InputPlan | None:
        """Plans a click as a move of the focus to the control, and then its action or Space."""
        control, window, has_popup = action.clicked, action.window, self._monitor.latest.open_popup
        if not (control and window) or control.role in CHOICES:
            return None
        # Only a real click shows whether the control takes the focus. An open list of completions
        # would swallow that click, however.
        is_on_screen = action.point and contains(self._session.state.screen, action.point)
        prefers_pointer = self._session.has_consent and is_on_screen and not has_popup
        if call and self._can_focus(control) and not prefers_pointer:
            return InputPlan("accessibility", window, call, taking_focus=control)
        if call or has_popup or (prefers_pointer and control.is_inside("toolbar")):
            return None
        space: list[InputEvent] = [key_press(" ")]
        takes_space = acts_on_release(control) and self._can_focus(control)
        if takes_space and await self._backend.can_post(window, space):
            return InputPlan("process", window, events=space, taking_focus=control)
        return None

    def _must_commit(self, action: ResolvedAction) -> bool:
        return id_of(action.focused) == self._edited_id and takes_focus_from_field(action)

    def _can_focus(self, element: UiElement | None) -> bool:
        return self._session.is_in_front and self._supports_action(element, "focus")

    def _plan_in_foreground(self, sender: ActionSender, action: ResolvedAction) -> InputPlan:
        target = action.target
        if sender.window_command:
            return InputPlan("foreground", action.window, window_command=sender.window_command)
        prefers_call = target and (target.has("hidden") or action.option)
        if target and target.role == "slider" and action.intent.action == "fill":
            prefers_call = True  # No key or click reaches a given number.
        find_call = sender.find_call
        if prefers_call and find_call and (call := find_call(action, self._supports_action)):
            return InputPlan("accessibility", action.window, call)
        plan = InputPlan("foreground", action.window)
        if sender.add_events:
            sender.add_events(plan, action, self._supports_action)
        if not action.uses_keyboard:
            plan.point = action.point
            control, is_click = action.clicked, sender.add_events is plan_click_events
            if is_click and control and acts_on_release(control):
                plan.taking_focus = control if takes_focus_from_field(action) else None
        elif not action.has_focus:
            # A request for the focus may have been rejected only because the app was behind.
            may_retry = target and "focus" in target.node.actions and not self._session.is_in_front
            if may_retry or self._supports_action(target, "focus"):
                plan.focus = target
            elif action.point:
                plan.point = (target and target.node.handle) or action.point
                plan.events.insert(0, MouseClick(plan.point))
            elif target:
                plan.events = []
        if not (plan.events or plan.call) or not action.window:
            self._rejected_calls.clear()
            fix = "Open its menu or scroll to it first."
            raise StepRefused(Status.NOT_VISIBLE, "it is not on screen", fix)
        return plan

    def _foreground_reason(self, action: ResolvedAction) -> str:
        name, target = action.intent.action, action.target
        if name == "switch":
            return "that brings a window to the front"
        if self._must_commit(action):
            return "the edited field must lose the focus, or the app may not get its text"
        if action.clicked and action.clicked.role in CHOICES:
            return "an app hears only of real clicks on its rows"
        if action.uses_keyboard or action.option:
            if self._session.is_in_front:
                return "the app takes only real keys"
            return "another app is in front, and this one ignores these keys in the background"
        if (
            target
            and target.role in (*CHOICES, *MENU_ITEMS, "button")
            and name not in SINGLE_CLICKS
        ):
            return f"there is no accessibility action for {name}"
        return "no accessibility action does all that a person's input does"

    async def _perform_call(self, call: AccessibilityCall) -> None:
        element = self._monitor.latest.elements.get(call.element.id, call.element)
        await self._backend.perform(self._monitor.pid, element.node.key, call.action, call.value)

    async def _send_events(self, plan: InputPlan, events: list[InputEvent]) -> None:
        if events and plan.method == "foreground":
            await self._backend.send(plan.window, events)
        elif events and plan.window:
            await self._backend.post(plan.window, events)

    async def _wait_for_highlight(self, option: UiElement) -> None:
        """Keeps Enter from overtaking the arrow keys, which Qt first passes to the AT-SPI bus."""

        def is_highlighted(snapshot: AppSnapshot) -> bool:
            elements = snapshot.elements.values()
            return any(each.name == option.name and each.has("selected") for each in elements)

        await self._monitor.wait_until(is_highlighted, FOCUS_SECONDS)

    async def _focus_element(self, element: UiElement) -> None:
        def has_focus(snapshot: AppSnapshot) -> bool:
            return element.id in snapshot.elements and snapshot.elements[element.id].has("focused")

        # The field that is left may open a dialog, and then the request gets no answer.
        with suppress(UnsupportedOperation, AppNotResponding):
            await self._perform_call(AccessibilityCall(element, "focus"))
            if await self._monitor.wait_until(has_focus, FOCUS_SECONDS):
                return
        self._rejected_calls.add((element.id, "focus"))
        fix = "Click it, then type without a target."
        raise StepRefused(Status.NOT_ENABLED, "it does not take the focus", fix, may_pass=True)

    async def _wait_for_fade(self) -> None:
        """Waits until two captures in a row are equal, or a theme's transition must be over."""
        monitor = self._monitor
        after = await monitor.capture(monitor.latest)
        while time.monotonic() < monitor.layout_changed_at + FADE_SECONDS:
            await asyncio.sleep(FRAME_SECONDS)
            before, after = after, await monitor.capture(monitor.latest)
            if all(id in before and before[id].image == after[id].image for id in after):
                return
