"""Runs smokes, and writes an artifact for each. A blocked one has proved nothing."""

import platform
import shlex
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from skfiy import __version__
from skfiy.evidence.store import list_runs
from skfiy.health import desktop_smokes
from skfiy.health.commands import RunSmoke, SmokeReport
from skfiy.health.smoke_artifacts import SMOKE_FOLDER, SmokeArtifact, summary_of
from skfiy.health.smoke_harness import Disproved, Rig, product
from skfiy.health.smokes import browsers, commands
from skfiy.host.build import build_commit
from skfiy.host.storage import write_json
from skfiy.model.caller import Caller
from skfiy.model.desktop import Blocker
from skfiy.model.errors import BadInput, SkfiyError

SMOKES: dict[str, tuple[Callable[[Rig, RunSmoke], Awaitable[None]], str]] = {
    "desktop-session": (desktop_smokes.session, ""),
    "ui": (desktop_smokes.ui, ""),
    "ghostty": (desktop_smokes.ghostty, "matrix"),
    "chrome": (browsers.chrome, "extension_chrome_app"),
    "finder": (desktop_smokes.finder, "item_drag_drop"),
    "cli": (commands.cli, "basic"),
    "dashboard": (browsers.dashboard, ""),
    "codex-plugin": (commands.codex_plugin, "extension_id"),
    "money-run": (commands.money_run, "direct_tmux"),
}
"""Each with the option that is its own."""
BLOCKERS = (
    *("no_display", "wayland_session", "display_frozen", "session_locked", "display_asleep"),
    *("black_screen", "accessibility_denied", "screen_recording_denied", "automation_denied"),
    *("no_browser", "no_client", "branded_chrome_load_extension_removed", "desktop_busy"),
    *("program_missing", "tmux_missing", "bash_missing", "zsh_missing", "ghostty_missing"),
    *("xterm_missing", "thunar_missing", "hotkey_taken"),
)
"""What this machine lacks. Any other error is the product's failure."""


async def run_smokes(command: RunSmoke, caller: Caller) -> SmokeReport:
    names = list(SMOKES) if command.name == "all" else [command.name]
    for name, (_, option) in SMOKES.items():
        if option and getattr(command, option) and name not in names:
            flag = f"--{option.replace('_', '-')}"
            raise BadInput("usage", f"{flag} is for the smoke {name}.", "Leave it out.")
    if command.output and len(names) > 1:
        raise BadInput("usage", "--output takes one smoke.", f"All of them go to {SMOKE_FOLDER}.")
    if command.output and caller.path(command.output).is_dir():
        raise BadInput("usage", f"{command.output} is a folder.", "Give --output a file's name.")
    summaries = []
    for name in names:
        path = caller.path(command.output or f"{SMOKE_FOLDER}/{name}-{build_commit()}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        caller.progress(f"Smoke {name}")
        write_json(path, await _run(name, command, caller))
        summaries.append(summary_of(path))
    is_enough = {"passed"} if command.require_passed else {"passed", "blocked"}
    return SmokeReport(all(each.result in is_enough for each in summaries), summaries)


async def _run(name: str, command: RunSmoke, caller: Caller) -> SmokeArtifact:
    smoke = SmokeArtifact(
        name=name,
        result="failed",
        commit=build_commit(),
        version=__version__,
        platform=platform.platform(terse=True),
        finished_at=0,
        product_path=shlex.join(product()),
    )
    # Not TMPDIR: sockets go in here, and their paths must be short.
    rig = Rig(Path(tempfile.mkdtemp(prefix="skfiy-smoke-", dir="/tmp")).resolve(), caller)
    try:
        await SMOKES[name][0](rig, command)
        smoke.result = "passed"
    except SkfiyError as error:
        if error.code in BLOCKERS:
            smoke.result, smoke.blocker = "blocked", Blocker(error.code, error.message, error.fix)
        else:
            smoke.failure = f"{error.code}: {error}"
    except Exception as error:  # An answer of another shape is a failure like any other.
        smoke.failure = str(error) if isinstance(error, Disproved) else repr(error)
    finally:
        left = await _take_down(rig)
    if left:
        smoke.result, smoke.failure = (
            "failed",
            f"{smoke.failure} It left: {'; '.join(left)}".strip(),
        )
    smoke.finished_at, smoke.stand_in = time.time(), " and ".join(rig.stand_ins[::-1])
    smoke.permissions, smoke.events, smoke.evidence = rig.permissions, rig.events, rig.evidence
    return smoke


async def _take_down(rig: Rig) -> list[str]:
    with suppress(SkfiyError, Disproved):
        await rig.skfiy("daemon", "stop")
    left = await rig.cleanup.run()
    runs = list_runs(rig.home / "runs", limit=1000).runs
    rig.evidence["scorecard"] = {
        "runs": len(runs),
        "steps": sum(run.steps for run in runs),
        **{key: rig.tally[key] for key in ("interventions", "unsafeActionsBlocked")},
    }
    shutil.rmtree(rig.folder, ignore_errors=True)
    return left
