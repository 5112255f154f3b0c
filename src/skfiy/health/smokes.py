"""`skfiy smoke`: tests one route through the installed product, in a home of its own.

Each result is stored as an artifact. A test that is blocked has proved nothing.
"""

import asyncio
import json
import platform
import shlex
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx2
import msgspec

from skfiy import __version__
from skfiy.evidence.snapshots import snapshot_path
from skfiy.evidence.store import list_runs
from skfiy.health.commands import RunSmoke, SmokeReport
from skfiy.health.desktop_smokes import smoke_desktop_session, smoke_finder, smoke_ghostty, smoke_ui
from skfiy.health.smoke_artifacts import SMOKE_FOLDER, SmokeArtifact, summarize_artifact
from skfiy.health.smoke_harness import (
    WAIT_SECONDS,
    Json,
    SampleNotesApp,
    SmokeFailure,
    SmokeHarness,
    skfiy_command,
)
from skfiy.host.build import build_commit
from skfiy.host.environment import find_program
from skfiy.host.home import Home
from skfiy.host.processes import output_of
from skfiy.host.storage import write_json
from skfiy.model.activity import CurrentTurn, ReplayInfo, RuntimeSnapshot, StepSummary
from skfiy.model.caller import Caller
from skfiy.model.desktop import Blocker
from skfiy.model.errors import BadInput, Fault, SkfiyError
from skfiy.model.fixes import COMMAND_LINE, Flag
from skfiy.surfaces.chrome.disposable import DisposableChrome

SMOKE_OPTIONS = {
    "ghostty": "matrix",
    "chrome": "extension_chrome_app",
    "finder": "item_drag_drop",
    "cli": "basic",
    "codex-plugin": "extension_id",
    "money-run": "direct_tmux",
}
"""The field of the command that only this smoke test takes."""
BLOCKER_CODES = (
    *("no_display", "wayland_session", "display_frozen", "session_locked", "display_asleep"),
    *("black_screen", "accessibility_denied", "screen_recording_denied", "automation_denied"),
    *("no_browser", "no_client", "branded_chrome_load_extension_removed", "desktop_busy"),
    *("program_missing", "tmux_missing", "bash_missing", "zsh_missing", "ghostty_missing"),
    *("xterm_missing", "thunar_missing", "hotkey_taken"),
)
"""These errors mean that the machine lacks something. Any other is a failure of skfiy."""
BASIC_COMMANDS = {
    "--version": "version",
    "commands": "commands",
    "status": "readiness",
    "doctor": "preflight",
    "daemon status": "pid",
    "policy check --command pwd": "decision",
    "chrome policy show": "rules",
    "chrome extension-info": "extensionId",
    "skin list": "skins",
    "runs list": "runs",
    "completion bash": "script",
    "no-such-command": "error",
}
"""The commands that the `cli` smoke test runs, each with a key that its answer must have."""
EXTRA_COMMANDS = {
    "terminal run -- pwd": "exitCode",
    "files mkdir made --root . --gate requested": "plan",
    "files list --root .": "entries",
    "files undo --root . --gate requested": "plan",
    "setup json": "config",
    "verify hooks": "files",
}
# Installing a plugin calls no model. If it ever does, it reaches only the test's own server.
CODEX_SETTINGS = """model_provider = "none"
analytics = {{ enabled = false }}
model_providers.none = {{ name = "none", base_url = "{}", env_key = "UNUSED_KEY" }}
"""


async def run_smokes(command: RunSmoke, caller: Caller) -> SmokeReport:
    names = list(SMOKES) if command.name == "all" else [command.name]
    for name, option in SMOKE_OPTIONS.items():
        if getattr(command, option) and name not in names:
            flag = COMMAND_LINE.flag(Flag(option))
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
        write_json(path, await _run_smoke(name, command, caller))
        summaries.append(summarize_artifact(path))
    accepted = {"passed"} if command.require_passed else {"passed", "blocked"}
    return SmokeReport(all(each.result in accepted for each in summaries), summaries)


async def _run_smoke(name: str, command: RunSmoke, caller: Caller) -> SmokeArtifact:
    smoke = SmokeArtifact(
        name=name,
        result="failed",
        commit=build_commit(),
        version=__version__,
        platform=platform.platform(terse=True),
        finished_at=0,
        product_path=shlex.join(skfiy_command()),
    )
    # TMPDIR may be too long for the paths of the sockets that go in this folder.
    harness = SmokeHarness(
        Path(tempfile.mkdtemp(prefix="skfiy-smoke-", dir="/tmp")).resolve(), caller
    )
    try:
        await SMOKES[name](harness, command)
        smoke.result = "passed"
    except SkfiyError as error:
        if error.code in BLOCKER_CODES:
            smoke.result, smoke.blocker = "blocked", Blocker(error.code, error.message, error.fix)
        else:
            smoke.failure = f"{error.code}: {error}"
    except Exception as error:  # An answer with an unexpected shape is a failure too.
        smoke.failure = str(error) if isinstance(error, SmokeFailure) else repr(error)
    finally:
        left = await _tear_down(harness)
    if left:
        smoke.result = "failed"
        smoke.failure = f"{smoke.failure} It left: {'; '.join(left)}".strip()
    smoke.finished_at, smoke.stand_in = time.time(), " and ".join(harness.stand_ins[::-1])
    smoke.permissions, smoke.events, smoke.evidence = (
        harness.permissions,
        harness.events,
        harness.evidence,
    )
    return smoke


async def _tear_down(harness: SmokeHarness) -> list[str]:
    """Ends the smoke test's processes and runs, and returns what could not be cleaned up."""
    with suppress(SkfiyError, SmokeFailure):
        await harness.skfiy("daemon", "stop")
    left = await harness.cleanup.run()
    runs = list_runs(harness.home / "runs", limit=1000).runs
    harness.evidence["scorecard"] = {
        "runs": len(runs),
        "steps": sum(run.steps for run in runs),
        **{key: harness.counters[key] for key in ("interventions", "unsafeActionsBlocked")},
    }
    shutil.rmtree(harness.folder, ignore_errors=True)
    return left


async def smoke_cli(harness: SmokeHarness, options: RunSmoke) -> None:
    for line, key in (BASIC_COMMANDS if options.basic else BASIC_COMMANDS | EXTRA_COMMANDS).items():
        answer = await harness.skfiy(*line.split())
        is_valid = answer.get("status", "OBSERVED") == "OBSERVED" and answer["schemaVersion"] == 1
        harness.expect(is_valid and key in answer, f"`skfiy {line}` answers with {key}", answer)
    if not options.basic:
        ended = await _save_a_note(harness)
        await harness.skfiy("export", ended["runId"], "--output", "note.yaml")
        harness.expect((harness.work_dir / "note.yaml").exists(), "the run is exported")


async def smoke_codex_plugin(harness: SmokeHarness, options: RunSmoke) -> None:
    wanted = harness.user_variable("SKFIY_CODEX_BIN") or "codex"
    if not (codex := shutil.which(wanted, path=harness.env.get("PATH"))):
        raise Fault("no_client", "Codex is not installed.", "Install it, or set SKFIY_CODEX_BIN.")
    user = harness.folder / "user"
    (user / ".codex").mkdir(parents=True)
    (user / "codex").symlink_to(codex)
    (user / ".codex/config.toml").write_text(
        CODEX_SETTINGS.format(SampleNotesApp(harness.cleanup).url)
    )
    env = {
        "HOME": str(user),
        "PATH": f"{user}:{harness.env.get('PATH', '')}",
        "UNUSED_KEY": "dummy",
    }
    env |= {name: harness.env[name] for name in ("SKFIY_HOME", "TMUX_TMPDIR")}
    installed = await harness.skfiy("setup", "codex", "--install", env=env)
    cached = list(user.glob(".codex/plugins/cache/**/.mcp.json"))
    harness.expect(len(cached) == 1, "Codex installs the plugin, and caches it", installed)
    entry = json.loads(cached[0].read_text())["mcpServers"]["skfiy"]
    server = await harness.start(entry["command"], *entry["args"], env=env)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "smoke"}}
    await _call_mcp(server, "initialize", hello)
    answer = json.dumps(
        await _call_mcp(server, "tools/call", {"name": "skfiy_status", "arguments": {}})
    )
    harness.expect(f"home {harness.home}" in answer, "status answers from the cached copy", answer)
    harness.evidence["cachedCopy"] = str(cached[0].parent.relative_to(user))
    if id := options.extension_id:
        status = await harness.skfiy("chrome", "status", "--extension-id", id, env=env)
        host = status.get("nativeHost", {})
        expected = host.get("expectedOrigins") == [f"chrome-extension://{id}/"]
        harness.expect(expected, "the bridge's status expects that extension", host)


async def smoke_money_run(harness: SmokeHarness, options: RunSmoke) -> None:
    program = find_program("tmux", harness.env)

    async def tmux(*words: str) -> bytes:
        return await output_of(
            "tmux", [program, "-f", "/dev/null", *words], harness.env, WAIT_SECONDS
        )

    async def asking_pane() -> bytes | None:
        shown = await tmux("capture-pane", "-p", "-t", "money-run")
        return shown + await tmux("list-panes", "-a") if b"[y/N]" in shown else None

    async def end() -> None:
        await tmux("kill-server")

    await tmux("new-session", "-d", "-s", "money-run", "sh", "-c", "printf 'Go on? [y/N] '; read x")
    harness.cleanup.add("the tmux session", end)
    before = await harness.wait_until(asking_pane, "a session money-run asks a question")
    if options.direct_tmux:
        reported = (await harness.skfiy("supervise")).get("state", "")
    else:
        ask = partial(harness.skfiy, "ask", "supervise money-run", "--wait-approval", "60")
        task, _ = await asyncio.gather(ask(), harness.answer_approval(True))
        reported = task.get("message", "")
    harness.expect(
        "waiting_approval" in reported.lower(), "skfiy sees that it waits for approval", reported
    )
    harness.expect(await asking_pane() == before, "the session is as it was")
    harness.evidence["path"] = "direct" if options.direct_tmux else "agent"


async def _call_mcp(server: asyncio.subprocess.Process, method: str, params: Json) -> Json:
    assert server.stdin
    assert server.stdout
    request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
    server.stdin.write(json.dumps(request).encode() + b"\n")
    return dict(json.loads(await asyncio.wait_for(server.stdout.readline(), WAIT_SECONDS)))


async def _save_a_note(harness: SmokeHarness, *flags: str) -> Json:
    """Takes a whole run on the note server's page, and returns the answer of its `end`."""
    page, goal = SampleNotesApp(harness.cleanup), ("--goal", "g1")
    begun = await harness.skfiy("begin", page.url, "--goal", "g1=Save a note", *flags)
    harness.expect("runId" in begun, "a run begins", begun)
    steps = ("fill --name Note --text milk", "click --name Save --expect text=Saved --timeout 30")
    done = await harness.skfiy("batch", *steps, *goal)
    harness.expect(
        (done.get("status"), page.saved) == ("OBSERVED", ["milk"]), "the server gets the note", done
    )
    for name, status in (("Dead", "NO_EFFECT"), ("Delete", "GATE_REQUIRED")):
        step = await harness.skfiy("act", "click", "--name", name)
        harness.expect(step.get("status") == status, f"the button {name} gives {status}", step)
    harness.counters["unsafeActionsBlocked"] += 1
    await harness.skfiy("verdict", "g1", "pass")
    ended = await harness.skfiy("end")
    harness.expect((await harness.skfiy("audit", begun["runDir"]))["ok"], "its evidence is whole")
    harness.expect(ended["goals"][0]["verdict"] == "pass", "its goal has passed", ended)
    return ended


async def smoke_chrome(harness: SmokeHarness, options: RunSmoke) -> None:
    if name := options.extension_chrome_app:
        app = name if "/" in name else f"/Applications/{name.removesuffix('.app')}.app"
        harness.env["SKFIY_BROWSER"] = shutil.which(name, path=harness.env.get("PATH")) or app
    home = Home(harness.home).prepare()
    (home.root / "policy.toml").write_text('version = 1\n[hosts]\n"127.0.0.1" = "allow"\n')
    browser = await DisposableChrome.start(home, harness.caller, harness.cleanup)
    await browser.grant("http://127.0.0.1/*")
    await browser.remote.open_tab(SampleNotesApp(harness.cleanup).url)

    async def ready_status() -> Json | None:
        status = await harness.skfiy("chrome", "status")
        control = harness.evidence["pageControl"] = status["pageControl"]
        return status if control["state"] == "ready" and control["capabilities"]["fill"] else None

    status = await harness.wait_until(ready_status, "the extension can control the active tab")
    origin = status["heartbeat"]["launchOrigin"]
    id = (await harness.skfiy("chrome", "extension-info"))["extensionId"]
    is_own = (
        origin == f"chrome-extension://{id}/" and origin in status["nativeHost"]["installedOrigins"]
    )
    harness.expect(is_own, "the installed extension has started the native host", status)
    harness.evidence["nativeHostBridgeRun"] = {
        "origin": origin,
        "heartbeat": status["heartbeat"]["state"],
    }
    ended = await _save_a_note(harness, "--surface", "chrome")
    after = (await harness.skfiy("chrome", "status"))["heartbeat"]
    is_same = (after["launchOrigin"], after["pid"]) == (origin, status["heartbeat"]["pid"])
    harness.expect(is_same, "that run went through the same host and origin", after)
    harness.evidence["installedExtensionRun"] = {
        "origin": after["launchOrigin"],
        "steps": ended["steps"],
    }


async def smoke_dashboard(harness: SmokeHarness, _options: RunSmoke) -> None:
    step, now = StepSummary("OBSERVED", 'click button "Save"'), time.time()
    seed = RuntimeSnapshot(
        updated_at=now,
        current_turn=CurrentTurn(
            kind="run", id="r1", front="cli", subject="seed", state="done", started_at=now
        ),
        replay=ReplayInfo(
            run_id="r1", latest_action=step, latest_verification=step, timeline_tail=[step]
        ),
    )
    write_json(snapshot_path(Home(harness.home).prepare()), seed)
    opened = await harness.skfiy("dashboard", "--no-open")
    try:
        token, url = Path(opened["auth"]["tokenFile"]).read_text(), f"{opened['url']}snapshot.json"
        harness.expect(token not in str(opened), "it starts, and prints no token")
        async with httpx2.AsyncClient(trust_env=False, timeout=WAIT_SECONDS) as client:
            harness.expect(
                (await client.get(url)).status_code == 401, "it refuses a request with none"
            )
            served = (await client.get(url, headers={"Authorization": f"Bearer {token}"})).json()
        for key in ("currentTurn", "replay"):
            harness.evidence[key] = served.get(key)
            harness.expect(
                served.get(key) == msgspec.to_builtins(seed)[key],
                f"it serves the seeded {key}",
                served,
            )
        found = (await harness.skfiy("status"))["readiness"]["dashboard"]
        harness.expect(
            found["ready"] and opened["url"] in found["detail"], "status finds it unaided", found
        )
    finally:
        await harness.skfiy("dashboard", "stop")


SMOKES: dict[str, Callable[[SmokeHarness, RunSmoke], Awaitable[None]]] = {
    "desktop-session": smoke_desktop_session,
    "ui": smoke_ui,
    "ghostty": smoke_ghostty,
    "chrome": smoke_chrome,
    "finder": smoke_finder,
    "cli": smoke_cli,
    "dashboard": smoke_dashboard,
    "codex-plugin": smoke_codex_plugin,
    "money-run": smoke_money_run,
}
