"""Draws the bundled skins, pixel by pixel.

.venv/bin/python tools/draw_skins.py
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import msgspec
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from skfiy.companion.skins.models import STATES, SkinAnimation, SkinLayout, SkinManifest
from skfiy.companion.skins.store import BUNDLED_FOLDER, MANIFEST_FILE

WIDTH, HEIGHT, ZOOM, COLUMNS = 48, 52, 4, 8
WHITE, INK, PINK, GOLD, BLUE = "#ffffff", "#14121c", "#f29bb2", "#ffc94d", "#6cc6ff"


@dataclass(frozen=True)
class Coat:
    slug: str
    name: str
    fur: str
    crease: str
    outline: str
    """A colour that contrasts with the fur, so that the cat is visible on any desktop."""
    bib: str
    socks: str
    eyes: str
    collar: str
    stripes: str | None = None


COATS = (
    Coat(
        "skfiy-black-cat", "Black cat", "#211e2e", "#4d4868", "#b9b4dc", "#211e2e", "#3a3650",
        "#ffe066", "#35c9a8",
    ),
    Coat(
        "skfiy-ginger-cat", "Ginger cat", "#f5a64f", "#b8651f", "#4a2a14", "#fff1dc", "#fff1dc",
        "#a8e07a", "#4f8cf0", stripes="#d17a28",
    ),
)  # fmt: skip


@dataclass(frozen=True)
class Pose:
    lift: int = 0
    sink: int = 0
    """How many pixels the head sinks into the shoulders."""
    lean: int = 0
    eyes: str = "open"
    gaze: tuple[int, int] = (0, 0)
    ears: int = 0
    """How far the ears droop."""
    tail: float = 0
    paws: tuple[tuple[int, int] | None, tuple[int, int] | None] = (None, None)
    """Where each front paw is, if it is not on the ground."""
    prop: str = ""
    beat: int = 0
    stride: float | None = None
    """The phase of a gallop."""


class Cat:
    def __init__(self, coat: Coat, pose: Pose) -> None:
        self.coat, self.pose = coat, pose
        self.image = Image.new("RGBA", (WIDTH, HEIGHT))
        self.pen = ImageDraw.Draw(self.image)

    def draw(self) -> Image.Image:
        pose = self.pose
        if pose.stride is None:
            self.sit()
            self.head(23 + pose.lean, 25 + pose.sink)
            for side, paw in zip((-1, 1), pose.paws, strict=True):
                self.front_leg(side, paw)
        else:
            self.gallop(pose.stride)
            self.head(31, 30)
        figure = self.take_layer(self.coat.outline)
        if pose.prop:
            getattr(self, pose.prop)(pose.beat)
            figure.alpha_composite(self.take_layer(INK))
        return figure.transform(figure.size, Image.Transform.AFFINE, (1, 0, 0, 0, 1, pose.lift))

    def take_layer(self, outline: str) -> Image.Image:
        """Return what has been drawn so far with an outline around it, and clear the canvas."""
        outlined = Image.new("RGBA", self.image.size, outline)
        outlined.putalpha(self.image.getchannel("A").filter(ImageFilter.MaxFilter(3)))
        outlined.alpha_composite(self.image)
        self.pen.rectangle((0, 0, WIDTH, HEIGHT), (0, 0, 0, 0))
        return outlined

    def limb(self, points: list[tuple[float, float]], colour: str, width: int = 3) -> None:
        for (x1, y1), (x2, y2) in pairwise(points):
            for share in range(9):
                x, y = round(x1 + (x2 - x1) * share / 8), round(y1 + (y2 - y1) * share / 8)
                self.pen.ellipse(
                    (x - width // 2, y - width // 2, x + (width + 1) // 2, y + (width + 1) // 2),
                    colour,
                )

    def tail(self, points: list[tuple[float, float]]) -> None:
        self.limb(points, self.coat.fur)
        self.limb([points[-1]] * 2, self.coat.socks)

    def sit(self) -> None:
        coat, pen, swing = self.coat, self.pen, self.pose.tail
        if self.pose.ears > 1:
            self.tail([(31, 47), (38, 47), (42 + swing, 47)])
        else:
            self.tail([(31, 47), (37, 46), (40, 42), (40 + swing / 2, 38), (40 + swing, 34)])
        pen.ellipse((15, 30, 31, 50), coat.fur)
        pen.rounded_rectangle((12, 39, 34, 49), 5, coat.fur)
        pen.ellipse((20, 35, 26, 45), coat.bib)
        for x in (13, 31) if coat.stripes else ():
            pen.point([(x + dx, y) for dx in range(3) for y in (42, 45)], coat.stripes)

    def front_leg(self, side: int, paw: tuple[int, int] | None) -> None:
        coat, pen, x = self.coat, self.pen, 23 + 3 * side
        if not paw:
            pen.line((x + 3 * side, 43, x + 3 * side, 49), coat.crease)
            pen.rounded_rectangle((x - 2, 47, x + 2, 49), 1, coat.socks)
            pen.line((23, 45, 23, 49), coat.crease)
            return
        shoulder = (23 + 6 * side, 39)
        self.limb([shoulder, paw], coat.fur)
        pen.ellipse((paw[0] - 2, paw[1] - 2, paw[0] + 3, paw[1] + 3), coat.socks, coat.crease)
        if paw[1] < 36:
            pen.rectangle((paw[0], paw[1], paw[0] + 1, paw[1] + 1), PINK)

    def gallop(self, phase: float) -> None:
        coat, reach = self.coat, math.cos(phase)
        self.tail([(12, 39), (7, 37 + reach), (4, 33 + 2 * reach), (4, 29 + 3 * reach)])
        for colour, lag in ((coat.crease, 0.9), (coat.fur, 0)):
            swing, raised = math.cos(phase - lag), math.sin(phase - lag)
            for hip, way in ((14, -1), (28, 1)):
                foot = (hip + way * 5 * swing, 47 - max(0, 2 * way * raised) - abs(swing))
                self.limb([(hip, 42), foot], colour)
                self.limb([foot] * 2, colour if lag else coat.socks)
        self.pen.rounded_rectangle((10, 35, 32, 45), 5, coat.fur)
        for x in (14, 17) if coat.stripes else ():
            self.pen.line((x, 35, x, 38), coat.stripes)

    def head(self, x: int, y: int) -> None:
        coat, pen, droop = self.coat, self.pen, self.pose.ears
        pen.rounded_rectangle((x - 7, y + 7, x + 7, y + 10), 2, coat.collar)
        for side in (-1, 1):
            tip = (x + side * (10 + 2 * droop), y - 14 + 3 * droop // 2)
            pen.polygon([(x + side * 11, y - 3), tip, (x + side * 3, y - 8)], coat.fur)
            inner = (tip[0] - side, tip[1] + 3 - droop // 2)
            pen.polygon([(x + side * 9, y - 7), inner, (x + side * 6, y - 8)], PINK)
        pen.rounded_rectangle((x - 11, y - 8, x + 11, y + 8), 7, coat.fur)
        pen.ellipse((x - 12, y - 3, x + 12, y + 8), coat.fur)
        pen.ellipse((x - 1, y + 10, x + 1, y + 12), GOLD)
        for dx in (-3, 0, 3) if coat.stripes else ():
            pen.line((x + dx, y - 8, x + dx, y - 5 if dx == 0 else y - 6), coat.stripes)
        if self.pose.stride is not None:
            x += 1
        pen.ellipse((x - 3, y + 3, x + 3, y + 7), coat.bib)
        pen.point([(x - 1, y + 3), (x, y + 3), (x + 1, y + 3), (x, y + 4)], PINK)
        corner = 7 if self.pose.eyes == "sad" else 5
        pen.point(
            [(x, y + 5), (x - 1, y + 6), (x + 1, y + 6), (x - 2, y + corner), (x + 2, y + corner)],
            coat.crease,
        )
        for side in (-1, 1):
            pen.point(
                [(x + side * dx, y + dy) for dx in (8, 9, 10) for dy in (4, 6) if dx + dy < 16],
                coat.crease,
            )
            self.eye(x + 6 * side, y - 1, side)

    def eye(self, x: int, y: int, side: int) -> None:
        coat, pen, kind, (dx, dy) = self.coat, self.pen, self.pose.eyes, self.pose.gaze
        lid = coat.outline if coat.stripes else coat.eyes
        if kind == "happy":
            pen.line([(x - 2, y + 1), (x - 1, y), (x + 1, y), (x + 2, y + 1)], lid)
            pen.line((x - 1 + side, y + 3, x + 1 + side, y + 3), PINK)
        elif kind == "shut":
            pen.line([(x - 3, y + 1), (x - 2, y + 2), (x + 2, y + 2), (x + 3, y + 1)], lid)
        else:
            pen.ellipse((x - 3, y - 3, x + 3, y + 3), coat.eyes)
            pen.rounded_rectangle((x - 1 + dx, y - 2 + dy, x + 1 + dx, y + 2 + dy), 1, INK)
            pen.point((x - 1 + dx, y - 1 + dy), WHITE)
        if kind == "sad":
            pen.polygon([(x - 2 * side, y - 3), (x + 3 * side, y - 3), (x + 3 * side, y)], coat.fur)

    def tear(self, beat: int) -> None:
        y = 31 + 2 * beat
        self.pen.polygon([(15, y), (14, y + 2), (15, y + 3), (16, y + 2)], BLUE)

    def question_mark(self, beat: int) -> None:
        marks = [(0, 1), (1, 0), (2, 0), (3, 0), (4, 1), (4, 2), (3, 3), (2, 4), (2, 5), (2, 8)]
        for x, y in marks:
            self.pen.rectangle((38 + x, 5 + y + beat, 39 + x, 5 + y + beat), GOLD)

    def laptop(self, beat: int) -> None:
        self.pen.rounded_rectangle((16, 40, 30, 49), 1, "#c9cfdd")
        self.pen.line((13, 49, 33, 49), "#8a92a8")
        self.pen.line([(21, 44), (22, 45), (25, 42)], self.coat.collar if beat else "#8a92a8")

    def dots(self, beat: int) -> None:
        for index in range(beat):
            self.pen.rectangle((32 + 5 * index, 6 - index, 33 + 5 * index, 7 - index), BLUE)

    def sparkles(self, beat: int) -> None:
        for x, y in ((5, 22 + beat), (42, 18 - beat)):
            self.pen.point([(x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)], GOLD)


def poses() -> dict[str, tuple[int, list[Pose]]]:
    """Return each state's frame duration in milliseconds, and its frames."""
    sway = [-2, -1, 1, 2, 3, 2, 0, -1]
    idle = [Pose(tail=tail, sink=1 if 2 <= n <= 5 else 0) for n, tail in enumerate(sway)]
    idle[6] = replace(idle[6], eyes="shut")
    gallop = [
        Pose(stride=n * math.pi / 4, lift=lift, gaze=(1, 0))
        for n, lift in enumerate((2, 2, 1, 0, 0, 0, 1, 2))
    ]
    waves = [(8, 33), (6, 30), (4, 32), (6, 30)]
    up = ((8, 33), (37, 33))
    jumps = [
        Pose(sink=2, eyes="happy"),
        *(
            Pose(lift=lift, eyes="happy", paws=up, tail=3, prop="sparkles", beat=n)
            for n, lift in enumerate((4, 8, 9, 5))
        ),
        Pose(sink=2, eyes="happy", tail=-2),
    ]
    typing = (((12, 42), (33, 45)), ((12, 45), (33, 42)))
    return {
        "idle": (420, idle),
        "running-right": (80, gallop),
        "running-left": (80, gallop),
        "waving": (170, [Pose(eyes="happy", lean=1, tail=2, paws=(paw, None)) for paw in waves]),
        "jumping": (120, jumps),
        "failed": (240, [
            Pose(sink=3, ears=2, eyes="sad", gaze=(0, 1), tail=n % 2, prop="tear", beat=n)
            for n in range(5)
        ]),
        "waiting": (260, [
            Pose(lean=lean, tail=sway[n], gaze=(0, -1), prop="question_mark", beat=n % 2)
            for n, lean in enumerate((0, -1, -1, 0, 1, 1))
        ]),
        "running": (130, [
            Pose(sink=1, gaze=(n // 3 * 2 - 1, 1), paws=typing[n % 2], tail=sway[n],
                 prop="laptop", beat=n // 3)
            for n in range(6)
        ]),
        "review": (260, [
            Pose(lean=-1, gaze=(1, -1), paws=(None, (29, 36)), tail=sway[n],
                 prop="dots", beat=min(n, 3))
            for n in range(6)
        ]),
    }  # fmt: skip


def draw(coat: Coat) -> tuple[SkinManifest, Image.Image]:
    atlas, states = Image.new("RGBA", (WIDTH * COLUMNS, HEIGHT * len(STATES))), {}
    for row, name in enumerate(STATES):
        ms, frames = poses()[name]
        states[name] = SkinAnimation(row, len(frames), ms)
        for column, pose in enumerate(frames):
            frame = Cat(coat, pose).draw()
            frame = ImageOps.mirror(frame) if name == "running-left" else frame
            atlas.alpha_composite(frame, (column * WIDTH, row * HEIGHT))
    manifest = SkinManifest(
        display_name=coat.name,
        slug=coat.slug,
        asset="atlas.png",
        frame_width=WIDTH * ZOOM,
        frame_height=HEIGHT * ZOOM,
        columns=COLUMNS,
        rows=len(STATES),
        layout=SkinLayout(160, 176, 0.5),
        states=states,
        license_source="Drawn for skfiy",
    )
    return manifest, ImageOps.scale(atlas, ZOOM, Image.Resampling.NEAREST)


if __name__ == "__main__":
    for coat in COATS:
        manifest, atlas = draw(coat)
        (folder := BUNDLED_FOLDER / coat.slug).mkdir(parents=True, exist_ok=True)
        atlas.save(folder / manifest.asset, optimize=True)
        (folder / MANIFEST_FILE).write_bytes(
            msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
        )
