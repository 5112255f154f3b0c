"""Puts a run's results into the manual."""

import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import psutil

from benchmarks.tools import cua
from benchmarks.tools.tool import NODE, PACKAGES
from skfiy import __version__

DOCS = Path(__file__).parents[1] / "docs"
PAGE, CHART = "measurements.md", "benchmark.svg"
START, END = "<!-- results: written by scripts/benchmark --write -->", "<!-- end of results -->"
PEER_PACKAGES = ("@playwright/mcp", "chrome-devtools-mcp", "agent-browser")


def publish(folder: Path, setting: str, tables: str, chart: str) -> None:
    before, rest = (DOCS / PAGE).read_text(encoding="utf-8").split(START)
    _, after = rest.split(END)
    picture = f"![Bars for each tool's step times, cold start and memory]({CHART})"
    body = "\n\n".join((START, setting, picture, tables, END))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / PAGE).write_text(before + body + after, encoding="utf-8")
    (folder / CHART).write_text(chart, encoding="utf-8")


def describe_setting(command: str, browser: str) -> str:
    versions = [
        f"skfiy {__version__}",
        *(f"{name} {_package_version(name)}" for name in PEER_PACKAGES),
        *([_output(str(cua.PROGRAM), "--version")] if cua.PROGRAM.exists() else []),
        _output(browser, "--version"),
        f"Node {_output(str(NODE), '--version').removeprefix('v')}",
        f"Python {platform.python_version()}",
    ]
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    machine = f"{_processor()}, {psutil.cpu_count()} cores, {memory}, {platform.system()}"
    return f"- Command: `{command}`\n- Machine: {machine}\n- Versions: {', '.join(versions)}"


def _package_version(name: str) -> str:
    return str(json.loads((PACKAGES / name / "package.json").read_bytes())["version"])


def _processor() -> str:
    if sys.platform == "darwin":
        return _output("sysctl", "-n", "machdep.cpu.brand_string")
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def _output(*argv: str) -> str:
    env = {**os.environ, **cua.OFFLINE}
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=30).stdout.strip()
