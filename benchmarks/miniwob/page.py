"""The interface for solutions: skfiy's actions, its parsed tree and its screenshots."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image

import skfiy
from skfiy.model.elements import Element

STRING = r'"(?:[^"\\]|\\.)*"'
LINE = re.compile(rf"( *)(\S+)(?: ({STRING}))?((?: \[[^]]*\])*)(?: value=({STRING}))?")


@dataclass(frozen=True)
class Line:
    depth: int
    role: str
    name: str
    states: list[str]
    value: str

    @property
    def ref(self) -> str:
        return self.states[0].removeprefix("ref=")

    @property
    def element(self) -> Element:
        return Element(self.role, self.name, ref=self.ref)


def parse(tree: str) -> list[Line]:
    def text(string: str | None) -> str:
        return str(json.loads(string or '""'))

    return [
        Line(len(m[1]) // 2, m[2], text(m[3]), re.findall(r"\[(.*?)\]", m[4]), text(m[5]))
        for m in map(LINE.match, tree.splitlines())
        if m
    ]


class Page:
    def __init__(self, run: skfiy.Run) -> None:
        self.run = run
        self.lines = self.observe()
        """The tree at the start of the task. Its first line is the instruction."""

    def observe(self) -> list[Line]:
        return parse(self.run.observe().tree)

    def picture(self) -> Image.Image:
        with Image.open(str(self.run.observe(screenshot=True).screenshot)) as image:
            return image.convert("RGB")

    @property
    def instruction(self) -> str:
        return self.lines[0].name

    def match_instruction(self, pattern: str) -> tuple[str, ...]:
        """Search the instruction for a pattern, and return the groups."""
        found = re.search(pattern, self.instruction)
        if not found:
            raise LookupError(f"The instruction is not like {pattern}: {self.instruction}")
        return found.groups()

    @property
    def quoted(self) -> list[str]:
        return re.findall('"(.*?)"', self.instruction)

    def all(self, role: str) -> list[Line]:
        return [line for line in self.lines[1:] if line.role == role]

    def find(self, name: str, role: str | None = None) -> Line | None:
        """Observe the page again, and return the first control with exactly this name."""
        named = (line for line in self.observe() if line.name == name and line.states)
        return next((line for line in named if role in (None, line.role)), None)

    def click(self, line: Line | None) -> None:
        if not line:
            raise LookupError("The element to click is not in the tree.")
        self.run.click(ref=line.ref)

    def fill(self, line: Line, text: str) -> None:
        self.run.fill(text=text, ref=line.ref)

    def submit(self) -> None:
        self.run.click("Submit", role="button")

    def answer(self, text: object) -> None:
        """Fill the last text field with the answer, and submit the form."""
        self.fill(self.all("textbox")[-1], str(text))
        self.submit()


Solution = Callable[[Page], None]
SOLUTIONS: dict[str, Solution] = {}


def solves(*tasks: str) -> Callable[[Solution], Solution]:
    def register(solution: Solution) -> Solution:
        SOLUTIONS.update(dict.fromkeys(tasks, solution))
        return solution

    return register
