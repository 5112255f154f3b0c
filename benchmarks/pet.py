"""Measures the pet's idle cost, and how soon its stop keys work. See docs/measurements.md."""

import argparse
import os
import select
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from benchmarks.report import table
from tests.agent.mock_model import MockModel, act, plan
from tests.pet.desk import composited_desk
from tests.support.cli import Skfiy, temporary_home
from tests.support.processes import wait_until
from tests.support.site import Reply, Site

CPU_GOAL, MEMORY_GOAL, STOP_GOAL = 1, 80, 200
KEYS = {"Escape": (), "The hotkey": ("ctrl", "alt", "shift")}
PAGE = "<button onclick=\"fetch('/saved'); o.textContent++\">Save</button><p id=o>0"
PROVIDER = "#!/bin/sh\necho $$ > ~/new; mv ~/new ~/pid; exec sleep 600\n"


def idle_cost(pet: Any, seconds: float) -> tuple[float, float]:
    """Return the pet's CPU use in percent of one core, and its resident memory in MB."""
    process = psutil.Process(pet.process.pid)
    time.sleep(5)
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds * 100, process.memory_info().rss / 1e6


def press(desk: Any, modifiers: tuple[str, ...]) -> float:
    """Press Escape with the modifiers, and return the time just before the key went down."""
    if modifiers:
        desk.do("keydown", *modifiers)
    began = time.monotonic()
    desk.do("key", "--delay", 0, "Escape")
    return began


def time_provider_stop(pet: Any, folder: Path, modifiers: tuple[str, ...]) -> float:
    pet.ask("Think")
    wait_until((file := folder / "pid").exists)
    pet.wait_for_status("Thinking")
    provider = os.pidfd_open(int(file.read_text()))
    began = press(pet.desk, modifiers)
    select.select([provider], [], [], 10)
    took = time.monotonic() - began
    os.close(provider)
    file.unlink()
    return took


def time_input_stop(pet: Any, site: Any, modifiers: tuple[str, ...]) -> float:
    clicks: list[float] = []

    def record_click(_request: object) -> object:
        clicks.append(time.monotonic())
        return Reply("ok")

    site.routes["/saved"] = record_click
    MockModel(site, plan("web", site.url), act("click", name="Save"))
    pet.ask("Click for ever")
    wait_until(lambda: len(clicks) > 2)
    began = press(pet.desk, modifiers)
    time.sleep(1.5)
    return max(0, clicks[-1] - began)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark-pet", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="Length of each idle period")
    parser.add_argument("--repeats", type=int, default=10, help="Repeats of each stop")
    options = parser.parse_args()
    idle: dict[str, tuple[float, float]] = {}
    stops: dict[tuple[str, str], list[float]] = {}
    with (
        composited_desk() as desk,
        temporary_home() as home,
        Site() as site,
        tempfile.TemporaryDirectory() as folder,
    ):
        (provider := Path(folder, "provider")).write_text(PROVIDER)
        provider.chmod(0o700)
        site.pages |= {"/": PAGE, "/gate": "<button>Delete</button>"}
        skfiy = Skfiy(home, folder, {"HOME": folder, "SKFIY_CODEX_BIN": provider})
        with desk.pet(skfiy) as pet:
            idle["Since its start"] = idle_cost(pet, options.seconds)
            pet.ask("run pwd")
            pet.wait_for_text("Done")
            pet.click("Close")
            idle["After a task"] = idle_cost(pet, options.seconds)
            with skfiy.begin(f"{site.url}/gate") as run:
                run("act click --name Delete")
                pet.wait_for_text("High risk")
                pet.click("Deny")
            idle["After a gate's picture too"] = idle_cost(pet, options.seconds)
        for what, env in (("The provider has ended", {}), ("The last input", MockModel(site).env)):
            with desk.pet(skfiy, env) as pet:
                for key, modifiers in [*KEYS.items()] * options.repeats:
                    took = (
                        time_input_stop(pet, site, modifiers)
                        if env
                        else time_provider_stop(pet, Path(folder), modifiers)
                    )
                    stops.setdefault((key, what), []).append(took * 1000)
                    desk.do("keyup", *KEYS["The hotkey"])
                    pet.wait_for_status("Idle")
    rows = [[when, f"{cpu:.2f}%", f"{mb:.1f} MB"] for when, (cpu, mb) in idle.items()]
    print(table(["Idle", "Of a core", "Resident"], rows), end="\n\n")
    rows = [
        [*case, f"{statistics.median(ms):.0f} ms", f"{max(ms):.0f} ms"]
        for case, ms in stops.items()
    ]
    print(table(["From", "Until", "Median", "Worst"], rows))
    is_light = all(cpu <= CPU_GOAL and mb <= MEMORY_GOAL for cpu, mb in idle.values())
    return 0 if is_light and max(map(max, stops.values())) <= STOP_GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
