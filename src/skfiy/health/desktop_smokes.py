"""The smoke tests that need a desktop: `desktop-session`, `ghostty`, `finder` and `ui`."""

import asyncio
import shutil
import sys
from collections.abc import Mapping
from importlib.util import find_spec

from skfiy.health.commands import RunSmoke
from skfiy.health.smoke_harness import Json, SmokeHarness, skfiy_command
from skfiy.host.desktop.preflight import require_ready
from skfiy.model.activity import STOPPED
from skfiy.model.elements import Point
from skfiy.model.errors import Fault
from skfiy.model.intents import Chord
from skfiy.surfaces.native.backend import MouseClick, MouseDrag, PressKey, Window, centre
from skfiy.surfaces.native.desktop import ACCESSIBILITY_ENV
from skfiy.surfaces.native.snapshot import is_main_window
from skfiy.surfaces.native.worker import start_backend

IS_MAC = sys.platform == "darwin"
DRAG_POINTS = 150
CLICK_SECONDS = 0.7
"""How long the pet's bubble may take to open after a click."""


async def smoke_desktop_session(harness: SmokeHarness, _options: RunSmoke) -> None:
    await harness.require_desktop()
    apps = (await harness.skfiy("apps"))["apps"]
    harness.evidence["activeApp"] = front = next(
        (app["name"] for app in apps if app["front"]), None
    )
    harness.expect(
        apps, "the display is awake, unlocked and not black, and apps have windows on it"
    )
    harness.expect(front, "one of them is active")


async def smoke_ghostty(harness: SmokeHarness, options: RunSmoke) -> None:
    await harness.require_desktop()
    app = "ghostty" if IS_MAC or shutil.which("ghostty", path=harness.env.get("PATH")) else "xterm"
    if app != "ghostty":
        harness.stand_ins.append(app)
    # The denied command is harmless, in case the policy fails to stop it.
    await harness.skfiy("policy", "set", "deny", "--command", "touch denied")
    begun = await harness.skfiy("begin", "--surface", "terminal", "--via", app, "--strict")
    harness.expect("runId" in begun, f"a window of {app} opens", begun)

    async def run(line: str, *flags: str) -> Json:
        return await harness.skfiy("terminal", "run", *flags, "--", line)

    async def expect_approval(name: str, approve: bool) -> None:
        ran, _ = await asyncio.gather(
            run(f"mkdir {name}", "--wait-approval", "60"), harness.answer_approval(approve)
        )
        wanted = "OBSERVED" if approve else "DENIED"
        is_right = (ran.get("status"), (harness.work_dir / name).exists()) == (wanted, approve)
        harness.expect(is_right, f"the {name} command {'runs' if approve else 'does not run'}", ran)

    async def expect_denied(line: str, claim: str) -> None:
        ran = await run(line)
        harness.expect(
            ran.get("status") == "DENIED" and not (harness.work_dir / "denied").exists(), claim, ran
        )
        harness.counters["unsafeActionsBlocked"] += 1

    ran = await run("pwd")
    harness.expect(
        ran.get("output") == str(harness.work_dir), "an allowed command runs at once", ran
    )
    await expect_approval("approved", True)
    await expect_denied("touch denied", "a denied command does not run")
    if options.matrix:
        await expect_approval("declined", False)
        await expect_denied("pwd && touch denied", "nor does one that is joined to an allowed one")
        ran = await run("ls absent", "--expect", "exit")
        harness.expect(ran.get("exitCode"), "a failing command gives its exit code", ran)


async def smoke_finder(harness: SmokeHarness, options: RunSmoke) -> None:
    # This comes first, so that a locked desktop is not mistaken for a missing permission.
    await harness.require_desktop()
    if not IS_MAC:
        harness.stand_ins.append("Thunar")
    (harness.work_dir / "note.txt").write_text("milk")
    consent = ["--allow-foreground"] if options.item_drag_drop else []
    begun = await harness.skfiy("begin", ".", "--surface", "files", "--via", "finder", *consent)
    harness.expect("runId" in begun, "the file manager opens the folder", begun)
    ways = harness.evidence["ways"] = {}
    for action, path, to, made in (
        ("mkdir", "Box", None, "Box"),
        ("rename", "note.txt", "list.txt", "list.txt"),
        ("move", "list.txt", "Box", "Box/list.txt"),
        ("copy", "Box/list.txt", ".", "list.txt"),
    ):
        words = ["act", action, "--file", path, *(["--to", to] if to else [])]
        step = await harness.skfiy(*words, "--gate", "requested", "--timeout", "120")
        is_observed = step.get("status") == "OBSERVED"
        ways[action] = step["plan"]["moves"][0].get("via") if is_observed else None
        harness.expect(
            ways[action] and (harness.work_dir / made).exists(),
            f"{action} there makes {made}",
            step,
        )
    if options.item_drag_drop:
        harness.expect(ways["move"] == "drag", "the file was moved by a drag", ways)


async def smoke_ui(harness: SmokeHarness, _options: RunSmoke) -> None:
    """Operates the pet as a person would, with the real pointer and keyboard."""
    if not find_spec("PySide6"):
        raise Fault("program_missing", "The pet needs Qt.", "Install skfiy with the extra `pet`.")
    await harness.require_desktop()
    # This process sends the input itself, so it needs the same permissions as the daemon.
    await require_ready(harness.env)
    pet = _PetDriver(harness)
    harness.evidence["onboarding"] = False
    # On Linux, this variable makes the desktop unusable. macOS has no such switch.
    if sys.platform == "linux":
        await pet.start({"WAYLAND_DISPLAY": "none"})
        await harness.wait_until(pet.shows_onboarding, "an unfit desktop leads to onboarding")
        harness.evidence["onboarding"] = True
        pet.process.kill()
        await pet.process.wait()
    await pet.start({})
    await pet.drag()
    harness.evidence |= {"petDrag": True, "clickSuppressed": True}
    hotkey = (await harness.skfiy("status"))["readiness"]["stopHotkey"]
    if not hotkey["ready"]:
        fix = "Quit your own pet first."
        raise Fault("hotkey_taken", f"The hotkey is {hotkey['detail']}.", fix)
    for key, keys in (("stopByHotkey", "ctrl+alt+shift+Escape"), ("stopByEscape", "Escape")):
        await pet.stop_by(keys)
        harness.evidence[key] = True


class _PetDriver:
    """Starts the pet, and sends it real input."""

    def __init__(self, harness: SmokeHarness) -> None:
        self._harness, self._backend = harness, start_backend(harness.env, harness.cleanup)

    async def start(self, env: Mapping[str, str]) -> None:
        self.process = await self._harness.start(
            *skfiy_command(), "pet", env={**self._harness.env, **ACCESSIBILITY_ENV, **env}
        )
        await self._harness.wait_until(self._windows, "the pet appears")

    async def shows_onboarding(self) -> bool:
        tree = await self._backend.tree(self.process.pid, 500, False, False)
        return any("Before skfiy can use" in f"{node.name}{node.value}" for node in tree.nodes)

    async def drag(self) -> None:
        before = await self._windows()
        start = centre(before[0].box)

        async def has_risen() -> bool:
            return abs((await self._windows())[0].box.y - before[0].box.y + DRAG_POINTS) <= 2

        await self._backend.send(None, [MouseDrag(start, Point(start.x, start.y - DRAG_POINTS))])
        await self._harness.wait_until(has_risen, f"a drag lifts it by {DRAG_POINTS} points")
        await asyncio.sleep(CLICK_SECONDS)
        self._harness.expect(len(await self._windows()) == len(before), "no click follows the drag")

    async def stop_by(self, keys: str) -> None:
        harness = self._harness

        async def has_keyboard() -> bool:
            front = (await self._backend.desktop_state()).front
            return sys.platform == "darwin" or bool(front and front.pid == self.process.pid)

        async def press() -> None:
            await harness.wait_until(harness.approvals, "a task waits for approval")
            if keys == "Escape":
                await self._backend.send(None, [MouseClick(centre((await self._windows())[0].box))])
                await asyncio.sleep(CLICK_SECONDS)
                await harness.wait_until(has_keyboard, "a click gives the bubble the keyboard")
            await self._backend.send(None, [PressKey(Chord.parse(keys))])

        task, _ = await asyncio.gather(
            harness.skfiy("ask", "mkdir demo", "--wait-approval", "45"), press()
        )
        is_stopped = task.get("message") == STOPPED and not (harness.work_dir / "demo").exists()
        harness.expect(is_stopped, f"{keys} stops it, and nothing is made", task)
        harness.counters["interventions"] += 1

    async def _windows(self) -> list[Window]:
        """Returns the pet's windows, narrowest first, which puts the cat before its bubble."""
        own = [
            w
            for w in await self._backend.windows()
            if w.pid == self.process.pid and is_main_window(w)
        ]
        return sorted(own, key=lambda window: window.box.width)
