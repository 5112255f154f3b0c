"""The checks of `skfiy mac check` that need neither pyobjc nor the sample window."""

import os
import plistlib
import sys
from contextlib import suppress
from threading import Event
from typing import TYPE_CHECKING

import msgspec
import psutil
from PIL import Image, ImageDraw, ImageFont

from skfiy.core.runs import RunManager
from skfiy.health.macos.assumptions import Lab, eventually, expect
from skfiy.health.smoke_harness import SampleNotesApp
from skfiy.host.desktop.grants import OWN_APP, grant_holder
from skfiy.host.desktop.preflight import require_ready
from skfiy.host.home import Home
from skfiy.host.processes import PROCESS_ERRORS, ManagedProgram, ProcessIdentity, output_of
from skfiy.model.commands import Act, Begin
from skfiy.surfaces.files import root
from skfiy.surfaces.native.ocr import read_text

if TYPE_CHECKING:
    from skfiy.core.run import Run

# As arguments, these settings last for one launch.
CALCULATOR = "/System/Applications/Calculator.app -ApplePersistenceIgnoreState YES"
DETACH = "import os, time; os.fork() and os._exit(0); os.setsid(); print(os.getpid(), flush=True)"
TOOL_SECONDS = 15


async def check_own_app(_lab: Lab) -> None:
    expect(grant_holder() == OWN_APP, "skfiy.app is responsible for it", grant_holder())


async def check_processes(lab: Lab) -> None:
    argv = [sys.executable, "-c", f"{DETACH}; time.sleep({TOOL_SECONDS * 4})"]
    env, folder = lab.caller.env, lab.caller.directory
    program = ManagedProgram(
        "a program", argv, env=env, directory=folder, cleanup=lab.cleanup, grace=1, may_detach=True
    )

    async def output() -> str:
        return program.output()

    pid = int(await eventually(output, "the program starts under its keeper"))
    detached = ProcessIdentity.of(psutil.Process(pid))
    expect(await program.exited == 0, "its keeper reports its exit code")
    await program.stop()
    expect(not detached.find(), "a child that has left its session is ended")


async def check_terminal(lab: Lab) -> None:
    run = await _begin(lab, Begin(surface="terminal"))
    await _act(lab, run, "run", text="mkdir made")
    expect((lab.caller.directory / "made").is_dir(), "the command runs")
    step = await run.act(Act(action="run", text="cat", timeout=15), lab.caller)
    expect(step.status != "UNSETTLED", "`cat` is seen to wait for input", step.reason)


async def check_browser(lab: Lab) -> None:
    notes = SampleNotesApp(lab.cleanup)
    run = await _begin(lab, Begin(target=notes.url))
    await _act(lab, run, "fill", name="Note", text="old")
    await _act(lab, run, "press", key="meta+Backspace")
    await _act(lab, run, "type", text="new")
    await _act(lab, run, "click", name="Save")
    expect(notes.saved == ["new"], "Command+Backspace clears the line", notes.saved)


async def check_files(lab: Lab) -> None:
    work, env = lab.caller.directory, lab.caller.env
    for name in ("a", "b"):
        (work / name).write_text(name)
    await output_of("xattr", ["xattr", "-w", "skfiy.tag", "kept", f"{work}/a"], env, TOOL_SECONDS)
    with root.RootFolder(work).open(root.TOP) as folder:
        with suppress(FileExistsError):
            root.rename_no_replace(folder, "a", folder, "b")
        expect((work / "b").read_text() == "b", "a rename leaves a taken name alone")
        root.rename_no_replace(folder, "a", folder, "c")
        root.copy_tree(folder, "c", folder, "d", Event())
    tag = await output_of("xattr", ["xattr", "-p", "skfiy.tag", f"{work}/d"], env, TOOL_SECONDS)
    expect(tag.strip() == b"kept", "a copy keeps its extended attributes")


async def check_trash(lab: Lab) -> None:
    (file := lab.caller.directory / "skfiy check.txt").touch()
    trash = root.trash_for(file.parent, lab.caller.env)
    entry = root.TrashEntry.of(trash, file, os.urandom(4).hex())
    with root.RootFolder(file.parent).open(root.TOP) as folder:
        entry.put(folder, file)
        expect(entry.stat(), "the file is seen in the Trash")
        entry.restore(folder, file.name)
    expect(file.exists(), "the file is back")


async def check_preferences(lab: Lab) -> None:
    for domain, has_any in ((f"dev.skfiy.unused{os.getpid()}", False), ("NSGlobalDomain", True)):
        argv = ["/usr/bin/defaults", "export", domain, "-"]
        found = plistlib.loads(await output_of("defaults", argv, {}, TOOL_SECONDS))
        expect(bool(found) == has_any, f"{domain} is {'in use' if has_any else 'empty'}")


async def check_ocr(lab: Lab) -> None:
    image = Image.new("RGB", (600, 400), "white")
    ImageDraw.Draw(image).text((40, 40), "Total 684", "black", ImageFont.load_default(48))
    lines = await read_text(image, lab.caller.env)
    expect([line.text for line in lines] == ["Total 684"], "the text is read", lines)
    expect(lines[0].box.y < 100, "its box is measured from the top", lines[0].box)


async def check_desktop(lab: Lab) -> str:
    notes = [blocker.message for blocker in await require_ready(lab.caller.env)]
    return " ".join([f"{grant_holder()} has the grants.", *notes])


async def check_system_app(lab: Lab) -> None:
    before = _calculators()
    await _begin(lab, Begin(launch=CALCULATOR, surface="native"))
    started = _calculators() - before
    expect(len(started) == 1, "one new Calculator runs", len(started))
    expect(not await lab.cleanup.run(), "the run ends")
    expect(not started & _calculators(), "Calculator ends with it")


def _calculators() -> set[int]:
    found = set()
    for process in psutil.process_iter():
        with suppress(*PROCESS_ERRORS):
            if process.name() == "Calculator":
                found.add(process.pid)
    return found


async def _begin(lab: Lab, command: Begin) -> "Run":
    """Begins a run in this process, with a state folder that goes when the check ends."""
    runs = RunManager(Home(lab.cleanup.directory / "home").prepare())

    async def close() -> None:
        await runs.close()

    lab.cleanup.add("the run", close)
    return runs.find((await runs.begin(command, lab.caller)).run_id, lab.caller)


async def _act(lab: Lab, run: "Run", action: str, **fields: str) -> None:
    command = msgspec.convert({"action": action, "gate": "requested", **fields}, Act)
    step = await run.act(command, lab.caller)
    expect(step.status == "OBSERVED", f"{action} is OBSERVED", f"{step.status}: {step.reason}")
