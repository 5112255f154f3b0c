"""The pet's skins. `Manifest` is a `.pet.json` file, so a field is never renamed."""

from typing import Annotated, Literal

from msgspec import Meta, field

from skfiy.model.commands import Command, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import quote

FORMAT_VERSION = 1
DEFAULT_SLUG, LOCAL_SLUG = "skfiy-black-cat", "luoxiaohei-local"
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
"""In the order of the usual atlas's rows."""

Side = Annotated[int, Meta(ge=1, le=4096)]
Count = Annotated[int, Meta(ge=1, le=300)]
Name = Annotated[str, Meta(min_length=1, max_length=80)]


class Rendering(Data):
    mode: Literal["sprite-atlas", "animated-raster"] = "sprite-atlas"
    ambient_motion: bool = False
    failure_shake: bool = False


class Layout(Data):
    hitbox_width: Side
    hitbox_height: Side
    visual_scale: Annotated[float, Meta(gt=0, le=16)]


class State(Data):
    row: Annotated[int, Meta(ge=0)]
    frames: Count
    frame_ms: Annotated[int, Meta(ge=16, le=60_000)]


class Manifest(Data, kw_only=True):
    version: int = FORMAT_VERSION
    display_name: Name
    slug: Name
    asset: ShortText
    frame_width: Side
    frame_height: Side
    columns: Count
    rows: Count
    rendering: Rendering = field(default_factory=Rendering)
    layout: Layout
    states: dict[str, State]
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
    display_name: Annotated[Name, about("Its name in the pet's menu")]
    license_source: Annotated[ShortText, about("Where it is from, and on what terms")]


class Skin(Data, kw_only=True):
    slug: str
    path: str
    """Of its manifest."""
    problem: str = ""
    manifest: Manifest | None = None
    """None if there is a problem."""
    image: str = ""

    @property
    def exit_code(self) -> int:
        return int(bool(self.problem))

    def __str__(self) -> str:
        if not self.manifest:
            return f"{self.slug} is invalid: {self.problem}"
        return f"{self.slug} {quote(self.manifest.display_name)} {self.path}"


class SkinList(Data):
    skins: list[Skin]
    current: Skin
    notice: str
    """Why the current one is not the one that was wanted."""

    def __str__(self) -> str:
        lines = [f"{'*' if skin == self.current else ' '} {skin}" for skin in self.skins]
        return "\n".join([*lines, self.notice] if self.notice else lines)
