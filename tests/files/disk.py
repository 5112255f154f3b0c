"""A root with its own trash, ways to read it without skfiy, and the surface without a daemon."""

import asyncio
import os
import sys
from contextlib import closing
from pathlib import Path

from skfiy.evidence.redaction import Secrets
from skfiy.host.home import Home
from skfiy.model.caller import Caller
from skfiy.model.commands import Act
from skfiy.surfaces.files.descriptor import file_intent
from skfiy.surfaces.files.surface import FileSurface

NFC, NFD = "caf\u00e9.txt", "cafe\u0301.txt"
LATIN_1 = os.fsdecode(b"caf\xe9.txt")
ODD_NAMES = [
    *("two words.pdf", " edges .png ", "new\nline.md", "-rf", "--help.txt", "tab\t.zip"),
    *("Report.txt", "report.txt", "report.TXT", NFC, NFD, LATIN_1, r"caf\xe9.txt"),
    *("写真.jpg", "🙂.mp3", "$(id) `id` 'a' \"b\".sh", "<b>%41.html", "Other", "n" * 251 + ".txt"),
]


def tree(folder):
    """All that can be seen of everything in it, by path. Folders' times are left out."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            status = path.lstat()
            if path.is_symlink():
                facts = ("link", os.readlink(path))
            elif path.is_file():
                facts = (path.read_bytes(), status.st_mode, status.st_mtime_ns)
            else:
                facts = ("other", status.st_mode)
            found[str(path.relative_to(folder))] = facts
    return found


class Disk:
    def __init__(self, folder):
        self.folder = folder = folder.resolve()
        self.root, self.outside, self.home = folder / "root", folder / "outside", folder / "state"
        for each in (self.root, self.outside, self.home):
            each.mkdir(parents=True, exist_ok=True)
        self.env = {"HOME": str(folder / "user"), "XDG_DATA_HOME": str(folder / "user/data")}
        self.trash = folder / ("user/.Trash" if sys.platform == "darwin" else "user/data/Trash")
        self.secrets = Secrets()

    def write(self, *names):
        """Each file holds its own path. Names that this disk refuses are left out."""
        for name in names:
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if name != LATIN_1 or sys.platform == "linux":
                path.write_bytes(os.fsencode(name))
        return self.tree()

    def tree(self):
        return tree(self.root)

    def files(self):
        """What each regular file holds, by path."""
        return {
            name: os.fsdecode(facts[0])
            for name, facts in self.tree().items()
            if isinstance(facts[0], bytes)
        }

    def trashed(self):
        items = [facts[0] for name, facts in tree(self.trash).items() if "info/" not in name]
        return sorted(item for item in items if isinstance(item, bytes))

    def do(self, action, *names, meanwhile=lambda: None, runner=None, **operands):
        """Runs an action and returns its plan. `meanwhile` is called before the first move."""
        caller = Caller(self.folder, self.env)
        intent = file_intent(Act(action=action, file=names, **operands), caller)
        surface = FileSurface(self.root, caller, Home(self.home), self.secrets, runner)

        async def step():
            aim = await surface.aim(intent)
            with closing(await surface.arm(intent, aim)) as watch:
                meanwhile()
                await surface.send(intent, aim)
                self.failure = (await watch.progress(0)).failure
            return aim.plan

        return asyncio.run(step())


def states(plan):
    return " ".join(f"{move.kind}:{move.state}" for move in plan.moves)
