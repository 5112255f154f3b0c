"""The skin commands and their answers, and the stored `.pet.json` format."""

from typing import Annotated, Literal

from msgspec import Meta, field

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import quote

FORMAT_VERSION = 1
DEFAULT_SLUG = "skfiy-black-cat"
LOCAL_SLUG = "luoxiaohei-local"
"""A skin with this slug takes the place of the default until the user chooses one."""
STATES = (
    "idle",
    "running-right",
    "running-left",
    "waving",
    "jumping",
    "failed",
    "waiting",
    "running",
    "review",
)
"""The animations that every skin has, in the order of a standard atlas's rows."""

SideLength = Annotated[int, Meta(ge=1, le=4096)]
FrameCount = Annotated[int, Meta(ge=1, le=300)]
SkinName = Annotated[str, Meta(min_length=1, max_length=80)]


class SkinRendering(Data):
    """How a skin's image is played, and which motions the pet adds to it."""

    mode: Literal["sprite-atlas", "animated-raster"] = "sprite-atlas"
    ambient_motion: bool = False
    failure_shake: bool = False


class SkinLayout(Data):
    """The size of the figure within a frame, and the scale at which it is shown."""

    hitbox_width: SideLength
    hitbox_height: SideLength
    visual_scale: Annotated[float, Meta(gt=0, le=16)]


class SkinAnimation(Data):
    """Where one state's frames are in the atlas, and how long each is shown."""

    row: Annotated[int, Meta(ge=0)]
    frames: FrameCount
    frame_ms: Annotated[int, Meta(ge=16, le=60_000)]


class SkinManifest(Data, kw_only=True):
    """The contents of a `.pet.json` file. It is a stored format, so no field may be renamed."""

    version: int = FORMAT_VERSION
    display_name: SkinName
    slug: SkinName
    asset: ShortText
    frame_width: SideLength
    frame_height: SideLength
    columns: FrameCount
    rows: FrameCount
    rendering: SkinRendering = field(default_factory=SkinRendering)
    layout: SkinLayout
    states: dict[str, SkinAnimation]
    license_source: str = ""
    redistribution: str = ""


class UseSkin(Command, kw_only=True):
    skin: Annotated[ShortText, about("A slug, or a manifest's path")]


class CheckSkin(Command, kw_only=True):
    skin: Annotated[ShortText | None, about("A slug or a manifest's path; default the chosen")] = (
        None
    )


class ImportSkin(Command, kw_only=True):
    source: Annotated[ShortText, about("A PNG, GIF, WebP, SVG or JPEG file")]
    slug: Annotated[ShortText, about("Lower-case letters, digits and hyphens")]
    display_name: Annotated[SkinName, about("Its name in the pet's menu")]
    license_source: Annotated[ShortText, about("Where it is from, and on what terms")]


class Skin(Data, kw_only=True):
    """A skin that has been checked, with either its manifest or what is wrong with it."""

    slug: str
    path: str
    """The path of the manifest."""
    problem: str = ""
    manifest: SkinManifest | None = None
    image: str = ""

    @property
    def exit_code(self) -> int:
        return 1 if self.problem else 0

    def __str__(self) -> str:
        if not self.manifest:
            return f"{self.slug} is invalid: {self.problem}"
        return f"{self.slug} {quote(self.manifest.display_name)} {self.path}"


class SkinList(Data):
    skins: list[Skin]
    current: Skin
    notice: str
    """Why the chosen skin is not in use, if it is not."""

    def __str__(self) -> str:
        lines = [f"{'*' if skin == self.current else ' '} {skin}" for skin in self.skins]
        return "\n".join([*lines, self.notice] if self.notice else lines)
