"""A checkout with a stand-in build, a stand-in GitHub, and the machines of testers."""

import io
import json
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from skfiy.health.smoke_artifacts import SmokeArtifact
from skfiy.host.storage import write_json
from tools.programme import cli, identity
from tools.programme.model import SMOKES

UI = ("petDrag", "clickSuppressed", "onboarding", "stopByEscape", "stopByHotkey")
TALLY = {"runs": 2, "steps": 7, "interventions": 1, "unsafeActionsBlocked": 1}
SKFIY = """#!/bin/sh
echo "$1 $2" >>"$STAND_IN_SMOKES/calls"
case $1 in
status) echo '{"evidence": {"install": {"version": "0.1.0", "commit": "COMMIT"}}}' ;;
smoke)
  [ -z "$SMOKES_HANG" ] || exec sleep 60
  [ -f "$STAND_IN_SMOKES/$2.json" ] || { echo 'It crashed' >&2; exit 4; }
  [ -d .skfiy-smoke ] || mkdir .skfiy-smoke
  cp "$STAND_IN_SMOKES/$2.json" ".skfiy-smoke/$2-COMMIT.json"
  ! grep -q '"result": "failed"' "$STAND_IN_SMOKES/$2.json" ;;
esac
"""
CODESIGN = """#!/bin/sh
case "$*" in
'--verify --deep --strict '*) [ -z "$BROKEN_SEAL" ] || { echo 'invalid seal' >&2; exit 1; } ;;
'--display --verbose '*) printf 'Format=x\\nIdentifier=%s\\n' "${SIGNED_AS:-dev.skfiy.app}" >&2 ;;
*) exit 2 ;;
esac
"""


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class Answer(dict):
    exit_code = 0

    @property
    def refusal(self):
        return self.exit_code, self["error"]["code"]


class World:
    def __init__(self, root, patch):
        self.root, self.patch, self.checkout = root, patch, root / "checkout"
        patch.setenv("PATH", f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}")
        patch.setenv("STAND_IN_GITHUB", str(root / "github"))
        patch.setenv("STAND_IN_SMOKES", str(root / "smokes"))
        patch.setenv("STAND_IN_LOGIN", "maintainer")
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setattr(identity, "CODESIGN", str(root / "bin/codesign"))
        self.run_on("linux-x86_64")

    def create(self):
        # Imported, so that Python compiles it once.
        start = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import gh; gh.main()"
        python = shlex.join([sys.executable, "-ISc", start])
        write_program(self.root / "bin/gh", f'#!/bin/sh\nexec {python} "$@"\n')
        write_program(self.root / "bin/codesign", CODESIGN)
        for name in ("github", "smokes", "checkout/.skfiy-smoke"):
            (self.root / name).mkdir(parents=True)
        (self.root / "github/state.json").write_text('{"issues": [], "labels": [], "releases": {}}')
        self.git("init", "--template=")
        self.commit_file("README.md")
        self.build()
        return self

    def run_on(self, platform):
        self.patch.setattr(identity, "this_platform", lambda: platform)

    def git(self, *words):
        argv = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test", *words]
        return subprocess.check_output(argv, cwd=self.checkout, text=True, timeout=30).strip()

    def commit_file(self, name):
        (self.checkout / name).touch()
        self.git("add", name)
        self.git("commit", "-qm", "Change")

    @property
    def alpha(self):
        return json.loads((self.checkout / ".skfiy-alpha/manifest.json").read_text())["alpha"]

    def build(self):
        """Create the files that `scripts/build` and `skfiy smoke all` would create."""
        commit, dist = self.git("rev-parse", "HEAD"), self.checkout / "dist"
        (self.root / "commit").write_text(commit)
        shutil.rmtree(dist, ignore_errors=True)
        write_program(dist / "skfiy", SKFIY.replace("COMMIT", commit))
        write_program(dist / "skfiy-runtime/lib/library.1", "code")
        (dist / "skfiy-runtime/lib/library").symlink_to("library.1")
        (dist / "skfiy.app/Contents").mkdir(parents=True)
        facts = plistlib.dumps({"CFBundleIdentifier": "dev.skfiy.app"})
        (dist / "skfiy.app/Contents/Info.plist").write_bytes(facts)
        (dist / "skfiy-0.1.0.whl").touch()
        for name in SMOKES:
            self.smoke(name, here=True)

    def smoke(self, name, result="passed", here=False, **facts):
        """Set a smoke's next result. With `here`, also save it in the maintainer's checkout."""
        commit = (self.root / "commit").read_text()
        evidence = {"scorecard": TALLY, **dict.fromkeys(UI if name == "ui" else (), True)}
        evidence |= facts.pop("evidence", {})
        facts = {"commit": commit, "finished_at": time.time(), "evidence": evidence, **facts}
        write_json(
            path := self.root / f"smokes/{name}.json",
            SmokeArtifact(name=name, result=result, **facts),
        )
        if here:
            return shutil.copy(path, self.checkout / f".skfiy-smoke/{name}-{commit}.json")
        return path

    def calls(self):
        """Return the commands that the stand-in build received since the last call."""
        path = self.root / "smokes/calls"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return lines

    def __call__(self, line, by="maintainer"):
        """Runs a command on the machine, and under the account, of `by`."""
        script, *words = shlex.split(line)
        self.folder(by).mkdir(exist_ok=True)
        self.patch.setenv("STAND_IN_LOGIN", by)
        if script == "dogfood" and words[0] not in ("tester", "cohort") and "--repo" not in words:
            words += ["--repo", "OWNER/REPO"]
        out = io.StringIO()
        with chdir(self.folder(by)), redirect_stdout(out), redirect_stderr(io.StringIO()):
            exit_code = cli.main(script.removeprefix("scripts/"), [*words, "--json"])
        answer = Answer(json.loads(out.getvalue()))
        answer.exit_code = exit_code
        assert answer["schemaVersion"] == 1
        return answer

    def ok(self, line, by="maintainer"):
        answer = self(line, by)
        assert answer.exit_code == 0, answer
        return answer

    def folder(self, by):
        return self.checkout if by == "maintainer" else self.root / by

    def page(self, name, by="maintainer"):
        return (self.folder(by) / f".skfiy-dogfood/{name}.md").read_text()

    @property
    def github(self):
        return json.loads((self.root / "github/state.json").read_text())

    @contextmanager
    def in_a_browser(self):
        yield (state := self.github)
        (self.root / "github/state.json").write_text(json.dumps(state))

    def open_issue(self, body, by, labels=(), comments=()):
        with self.in_a_browser() as github:
            number = len(github["issues"]) + 1
            github["issues"].append(
                {
                    "number": number,
                    "url": f"https://github.example/OWNER/REPO/issues/{number}",
                    "state": "OPEN",
                    "title": "A title",
                    "body": body,
                    "author": {"login": by, "is_bot": by.startswith("app/")},
                    "labels": [{"name": name} for name in labels],
                    "comments": list(comments),
                }
            )
        return number

    def publish(self):
        self.ok("alpha artifact")
        self.ok("alpha github-release --repo OWNER/REPO --execute")
        self.ok("dogfood tracking-issue --execute")
        return self
