"""Installs an app apart from skfiy, and runs its server on loopback with a home of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from benchmarks.truth.tour import Site
from tests.support.site import free_port
from tests.support.waiting import eventually

PROGRAMS = Path(__file__).with_name("programs")
ENVIRONMENTS = Path(__file__).parents[1] / ".venv"
Command = Sequence[str | Path]


def from_pypi(name: str, *pins: str) -> Path:
    """Install the packages into a virtual environment, and return its `bin` folder."""
    folder = ENVIRONMENTS / name
    create: Command = ["uv", "venv", "--quiet", "--python", sys.executable, folder]
    return _install(folder, pins, create, ["uv", "pip", "install", "-q", "--python", folder, *pins])


def from_conda_forge(name: str, *pins: str) -> Path:
    folder = ENVIRONMENTS / name
    channel = ["--override-channels", "--channel", "conda-forge"]
    return _install(folder, pins, ["micromamba", "create", "-qy", "-p", folder, *channel, *pins])


def from_npm(name: str, *pins: str) -> Path:
    folder = ENVIRONMENTS / name
    quietly = ["--no-audit", "--no-fund"]
    return _install(folder, pins, ["npm", "install", "-g", f"--prefix={folder}", *quietly, *pins])


def from_debian(name: str, *pins: str) -> Path:
    """Unpack Debian packages, so that no service starts, and return their `usr` folder."""
    folder = ENVIRONMENTS / name
    download: Command = ["env", "-C", folder, "apt-get", "download", "-qq", *pins]
    unpack: Command = ["find", folder, "-name", "*.deb", "-exec", "dpkg", "-x", "{}", folder, ";"]
    return _install(folder, pins, ["mkdir", folder], download, unpack).with_name("usr")


def _install(folder: Path, pins: Sequence[str], *commands: Command) -> Path:
    stamp, wanted = folder / "pins.txt", " ".join(pins)
    ENVIRONMENTS.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not stamp.exists() or stamp.read_text() != wanted:
            if not shutil.which(tool := commands[0][0]):
                raise RuntimeError(f"{wanted} is installed with {tool}, which is not on the PATH.")
            print(f"Installing {wanted} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            for command in commands:
                subprocess.run(command, check=True, stdout=sys.stderr)
            stamp.write_text(wanted)
    return folder / "bin"


@contextmanager
def server(
    command: Command, port: int, folder: Path, env: Mapping[str, str] | None = None
) -> Iterator[str]:
    def is_up() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            command,
            cwd=folder,
            env={"HOME": str(folder), "PATH": os.environ["PATH"], **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        ) as process,
    ):
        try:
            if not eventually(lambda: is_up() or process.poll() is not None, 300) or not is_up():
                raise RuntimeError(f"The app did not start:\n{log.read_text()}")
            yield f"http://127.0.0.1:{port}"
        finally:
            # Kill the whole group, because the server may have workers.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def program(name: str, pin: str, folder: Path) -> Iterator[Site]:
    """Serve a script from the `programs` folder, passing the port as its argument."""
    port, python = free_port(), from_pypi(pin.partition("==")[0], pin) / "python"
    with server([python, PROGRAMS / name, str(port)], port, folder) as url:
        yield Site(url, folder)
