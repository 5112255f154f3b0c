"""Prints an evaluation's prompt, with the command that launches its app."""

import argparse
import shlex
import socket
import sys
from pathlib import Path
from string import Template

FOLDER = Path(__file__).parent


def launch_command(app: str, *arguments: str) -> str:
    python = ["env", f"PYTHONPATH={FOLDER.parent}", sys.executable]
    return shlex.join([*python, "-m", f"evals.apps.{app}", *arguments])


def prompt(name: str) -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    commands = {app: launch_command(app) for app in ("electron", "native")}
    text = (FOLDER / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    return Template(text).substitute(commands, web=launch_command("web", port), port=port)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/eval", description=__doc__)
    parser.add_argument("name", choices=sorted(path.stem for path in FOLDER.glob("prompts/*.md")))
    print(prompt(parser.parse_args().name), end="")
