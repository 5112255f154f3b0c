"""Drives the real pet with a pointer and a keyboard, on a private desktop with a compositor."""

import contextlib
import io
import json
import re
import subprocess
import sys
import time
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

from PIL import Image

from tests.support.desktop import private_desktop
from tests.support.processes import wait_until
from tests.support.waiting import eventually

HOTKEY = "ctrl+alt+shift+Escape"
GRAB = "import sys, PIL.ImageGrab as g; g.grab().save(sys.stdout.buffer, 'PNG', compress_level=1)"


class Desk:
    def __init__(self, desktop, reader):
        self.desktop, self._reader = desktop, reader

    def do(self, *words):
        argv = ["xdotool", *map(str, words)]
        done = subprocess.run(argv, env=self.desktop.env, capture_output=True, timeout=60)
        return done.stdout.decode().strip()

    def click_at(self, x, y, button=1):
        self.do("mousemove", x, y, "click", button)

    def front(self):
        return self.do("getactivewindow", "getwindowname")

    def read(self, pid):
        print(pid, file=self._reader.stdin, flush=True)
        return [
            SimpleNamespace(**element) for element in json.loads(self._reader.stdout.readline())
        ]

    def picture(self):
        png = subprocess.check_output([sys.executable, "-c", GRAB], env=self.desktop.env)
        return Image.open(io.BytesIO(png)).convert("RGB")

    @contextlib.contextmanager
    def pet(self, skfiy, env=None):
        with skfiy.start("pet", env=self.desktop.variables | (env or {})) as process:
            try:
                pet = PetDriver(self, process)
                wait_until(lambda: process.poll() is not None or pet.find_cat())
                assert process.poll() is None, process.stderr.read()
                yield pet
            finally:
                process.kill()
                stderr = process.stderr.read()
        assert "Traceback" not in stderr, stderr


class PetDriver:
    def __init__(self, desk, process):
        self.desk, self.process = desk, process

    def elements(self):
        return self.desk.read(self.process.pid)

    def find_cat(self):
        """Returns the cat's element, or None while the cat is not shown or is being resized."""
        return next((each for each in self.elements() if each.name.startswith("skfiy: ")), None)

    @property
    def cat(self):
        return wait_until(self.find_cat)

    @property
    def is_open(self):
        return any(each.name == "skfiy chat" for each in self.elements())

    @property
    def has_keyboard(self):
        return self.is_open and self.desk.front() == "skfiy chat"

    def find(self, text):
        """Returns the last element whose text starts with this text."""
        return next((each for each in self.elements()[::-1] if each.text.startswith(text)), None)

    def wait_for_text(self, text, seconds=30):
        found = eventually(lambda: self.find(text), seconds)
        assert found, f"No {text!r} among {[each.text for each in self.elements() if each.text]}"
        return found

    def wait_for_status(self, words):
        wait_until(lambda: self.cat.name == f"skfiy: {words}")

    def click(self, text):
        self.wait_for_text(text)
        found = wait_until(lambda: (found := self.find(text)) and found.enabled and found)
        self.desk.click_at(*middle(found))

    def click_cat(self, button=1):
        self.desk.click_at(*middle(self.cat), button)

    def choose(self, *items):
        self.click_cat(button=3)
        for item in items:
            self.desk.click_at(*wait_until(lambda item=item: self.menu().get(item)))

    def menu(self):
        """Maps each menu item to its position, by OCR, as Qt does not expose popups."""
        windows = self.desk.do("search", "--onlyvisible", "--pid", self.process.pid).split()
        geometry = self.desk.do("getwindowgeometry", "--shell", max(windows, key=int))
        x, y, width, height = (
            int(re.search(f"{key}=(\\d+)", geometry)[1]) for key in ["X", "Y", "WIDTH", "HEIGHT"]
        )
        part = self.desk.picture().crop((x + 24, y, x + width - 14, y + height))
        part.resize((part.width * 3, part.height * 3)).save(png := io.BytesIO(), "PNG")
        argv = ["tesseract", "-", "-", "--psm", "6", "tsv"]
        table = subprocess.run(
            argv,
            input=png.getvalue(),
            capture_output=True,
            env=self.desk.desktop.env | {"OMP_THREAD_LIMIT": "1"},
        ).stdout.decode()
        words = [row for line in table.splitlines() if (row := line.split("\t"))[0] == "5"]
        lines = [list(line) for _, line in groupby(words, key=lambda row: row[2:5])]
        return {
            " ".join(row[11] for row in line): (x + width // 2, y + int(line[0][7]) // 3 + 4)
            for line in lines
        }

    def drag(self, dx, dy):
        x, y = middle(self.cat)
        moves = [("mousemove", x + dx * part // 4, y + dy * part // 4) for part in range(5)]
        self.desk.do(*moves[0], "mousedown", 1)
        for move in moves[1:]:
            time.sleep(0.03)
            self.desk.do(*move)
        self.desk.do("mouseup", 1)

    def open(self):
        if not self.has_keyboard:
            self.click_cat()
            wait_until(lambda: self.has_keyboard)

    def ask(self, request):
        self.open()
        self.desk.do("type", "--delay", 2, request)
        self.desk.do("key", "Return")


def middle(element):
    x, y, width, height = element.box
    return x + width // 2, y + height // 2


@contextlib.contextmanager
def composited_desk():
    argv = [sys.executable, Path(__file__).with_name("reader.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        private_desktop() as desktop,
        desktop.app("xcompmgr"),
        subprocess.Popen(argv, env=desktop.env, **pipes) as reader,
    ):
        yield Desk(desktop, reader)
