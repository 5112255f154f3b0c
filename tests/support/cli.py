"""The real `skfiy` executable, run as a user runs it."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

EXECUTABLE = Path(sys.executable).with_name("skfiy")
TIME_LIMIT = 120


def clean_environment():
    """Return the environment without the desktop and the skfiy settings, except SKFIY_BROWSER."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "SKFIY_BROWSER"
        or not (name.startswith("SKFIY_") or name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    }


class Answer:
    """What a command printed with --json."""

    def __init__(self, process):
        self.command = shlex.join(map(str, process.args[1:]))
        self.exit_code = process.returncode
        self.stdout, self.stderr = process.stdout, process.stderr
        try:
            self.data = json.loads(self.stdout)
        except ValueError:
            raise AssertionError(f"Not one JSON object: {self!r}") from None

    @property
    def status(self):
        """A step's status, an error's code, or "ok"."""
        if "error" in self.data:
            return self.data["error"]["code"]
        return self.data.get("status", "ok")

    @property
    def findings(self):
        return [finding["kind"] for finding in self.data.get("findings", [])]

    @property
    def tree(self):
        return self["observation"]["tree"]

    def get(self, key, default=None):
        return self.data.get(key, default)

    def __getitem__(self, key):
        assert key in self.data, f"No {key} in {self!r}"
        return self.data[key]

    def __contains__(self, text):
        return text in self.stdout or any(text in string for string in _strings(self.data))

    def __repr__(self):
        printed = f"{self.stdout.strip()[:4000]}\n{self.stderr[-2000:]}".strip()
        return f"<skfiy {self.command} -> exit {self.exit_code}: {printed}>"


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class Printed(str):
    """What a command printed without --json: stdout, with `exit_code` and `stderr`."""

    def __new__(cls, process):
        printed = super().__new__(cls, process.stdout)
        printed.exit_code, printed.stderr = process.returncode, process.stderr
        return printed


class Skfiy:
    """Runs commands in one home and one directory.

    A lone argument is split as a shell would split it. In `env`, None unsets a variable.
    """

    def __init__(self, home, directory, env=None):
        self.home, self.directory = Path(home), Path(directory)
        self.env = clean_environment() | {"SKFIY_HOME": str(home)} | (env or {})

    def __call__(self, *arguments, **options):
        return Answer(self._complete([*_words(arguments), "--json"], **options))

    def text(self, *arguments, **options):
        return Printed(self._complete(_words(arguments), **options))

    def start(self, *arguments, env=None):
        """Start a command without waiting for it, and return its Popen."""
        return subprocess.Popen(
            [EXECUTABLE, *_words(arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **self._setting(env),
        )

    def begin(self, *arguments, env=None):
        """Begin a run and assert that it began. Use the result in a `with`, or call `close`."""
        begun = self("begin", *_words(arguments), env=env)
        assert begun.status == "ok", begun
        return Run(self, begun, env or {})

    def _complete(self, words, env=None, stdin="", cwd=None, umask=-1):
        return subprocess.run(
            [EXECUTABLE, *words],
            input=stdin,
            capture_output=True,
            timeout=TIME_LIMIT,
            umask=umask,
            **self._setting(env, cwd),
        )

    def _setting(self, env, cwd=None):
        variables = self.env | (env or {})
        return {
            "env": {name: str(value) for name, value in variables.items() if value is not None},
            "cwd": cwd or self.directory,
            "encoding": "utf-8",
        }


def _words(arguments):
    if len(arguments) == 1 and isinstance(arguments[0], str):
        return shlex.split(arguments[0])
    return [str(argument) for argument in arguments]


class Run(Skfiy):
    """Runs commands in one run. `directory` is the run's folder; `cwd` is where commands run."""

    def __init__(self, skfiy, begun, env):
        self.id, self.begun, self.tree = begun["runId"], begun, begun.tree
        self.home, self.cwd, self.directory = skfiy.home, skfiy.directory, Path(begun["runDir"])
        self.env = skfiy.env | env | {"SKFIY_RUN": self.id}

    def ref(self, name, role=None):
        """The ref of the first element with exactly this name, as the page is now."""
        tree = self("observe", "--find", name).tree
        quoted = re.escape(json.dumps(name, ensure_ascii=False))
        found = re.search(
            rf"^\W*{role or '[a-zA-Z-]+'} {quoted}.*?\[ref=(\w+)\]", tree, re.MULTILINE
        )
        assert found, f"No {name!r} with a ref in:\n{tree}"
        return found[1]

    def close(self):
        """End the run, if the test has not already ended it."""
        self("end")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _setting(self, env, cwd=None):
        return super()._setting(env, cwd or self.cwd)


@contextlib.contextmanager
def temporary_home():
    """A fresh SKFIY_HOME, whose daemon is stopped afterwards."""
    # Not under pytest's folder, whose long paths do not fit a socket's address.
    with tempfile.TemporaryDirectory(prefix="skfiy-", ignore_cleanup_errors=True) as folder:
        home = Path(folder).resolve() / "home"
        try:
            yield home
        finally:
            if home.exists():
                if (home / "dashboard-server.json").exists():
                    Skfiy(home, folder).text("dashboard stop")
                Skfiy(home, folder).text("daemon stop")
