"""A shared test machine: its ledger, and a run config for the Qt WebEngine app."""

import contextlib
import json
import sys
from hashlib import sha256
from pathlib import Path

import psutil
import tomlkit

from skfiy.evidence.journal import read_journal
from skfiy.verify.commands import HOOKS_FOLDER
from tests.support.processes import alive, wait_until

APP = Path(__file__).with_name("app")
APPROVAL = "--approval https://example.test/approvals/1"
PHASES = {"baseline": 0.25, "open": 1.5, "close": 0.25, "post_close": 0.5, "interval": 0.25}
APP_ENV = {
    "PYTHONPATH": str(HOOKS_FOLDER),
    "PYTHONDONTWRITEBYTECODE": "1",
    "QTWEBENGINE_CHROMIUM_FLAGS": "--no-sandbox --disable-gpu",
    "QT_QUICK_BACKEND": "software",
}


def pin(path):
    return sha256(Path(path).read_bytes()).hexdigest()


class Machine:
    def __init__(self, skfiy):
        self.skfiy, self.ledger = skfiy, skfiy.directory / "ledger.jsonl"
        self.path = skfiy.directory / "run.toml"
        skfiy.env |= {"SKFIY_BOOKING_LEDGER": str(self.ledger), "SKFIY_VERIFICATION_HOST": "lab-1"}
        self.configure()

    def configure(self, page="light", subject=None, **changes):
        config = {
            "version": 1,
            "lane": "ui",
            "unit": "meter",
            "scenario": "idle",
            "host": "lab-1",
            "qualify": False,
            "inputs": {str(APP / "main.py"): pin(APP / "main.py")},
            "subject": {
                "executable": sys.executable,
                "sha256": pin(sys.executable),
                "source_commit": "abc123",
                "args": [str(APP / "main.py"), str(APP / f"{page}.html")],
                "env": APP_ENV,
                **(subject or {}),
            },
            "open": {"item": "Show meter", "via": "status-menu"},
            "close": {"item": "Put away"},
            "budget": {"cpu_percent": 15, "regions": ["clock"]},
            "phases": PHASES,
        }
        self.path.write_text(tomlkit.dumps(config | changes))

    def verify(self, words, **options):
        return self.skfiy(f"verify {words} --config run.toml", **options)

    def start(self, words):
        return self.skfiy.start(f"verify {words} --config run.toml --json")

    def book(self, epoch=1):
        id = self.skfiy("book request --lane ui --unit meter --scenario idle --minutes 20")["id"]
        return self.skfiy(f"book start --id {id} --lane ui --run-id r --epoch {epoch}")["id"]

    @contextlib.contextmanager
    def guarded(self, flags=""):
        """Books and releases an attempt, and yields its running guardian."""
        self.book()
        assert self.verify(f"release {APPROVAL} {flags}").status == "ok"
        with self.start("guardian") as guardian:
            try:
                wait_until(lambda: self.state().get("heartbeat") or guardian.poll() is not None)
                yield guardian
            finally:
                self.verify("cleanup")

    @property
    def booking(self):
        return self.skfiy("book list --all")["bookings"][-1]

    def finish(self):
        return self.skfiy(f"book finish --id {self.booking['id']} --lane ui --cleaned")

    def file(self, name):
        """Returns the path of a file of the lease that was last started."""
        lines = self.ledger.read_text().split("\n")[:-1] if self.ledger.exists() else []
        ids = [line["id"] for line in map(json.loads, lines) if "lease" in line]
        return self.ledger.with_name("ledger.jsonl.leases") / (ids or ["none"])[-1] / name

    def state(self):
        path = self.file("lease.json")
        return json.loads(path.read_text()) if path.exists() else {}

    def facts(self, kind):
        path = self.file("records/facts.jsonl")
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [fact for fact in map(json.loads, lines) if fact["type"] == kind]

    def journal(self, purpose):
        """Returns the entries of the run through which that launch got its input."""
        contents = read_journal(self.file(f"records/runs/{purpose}"))
        assert not contents.damage
        return contents.entries

    def processes(self):
        """Finds the attempt's processes by their working folders, without asking skfiy."""
        places, found = (self.state().get("scratch") or "/nowhere", str(self.file(""))), []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.cwd().startswith(places):
                    found.append(process)
        return alive(found)
