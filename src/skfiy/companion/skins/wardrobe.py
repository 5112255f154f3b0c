"""The skins of a home, and which of them the pet wears."""

import io
import re
from hashlib import sha256
from pathlib import Path

import msgspec

from skfiy.companion.skins.manifest import FIX, inspect
from skfiy.companion.skins.models import DEFAULT_SLUG, LOCAL_SLUG, ImportSkin, Skin, SkinList
from skfiy.companion.skins.pictures import read_frames
from skfiy.companion.skins.tailor import tailor
from skfiy.host.home import Home
from skfiy.host.storage import atomic_write
from skfiy.model.caller import Caller
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, suggest

BUNDLED = Path(__file__).with_name("bundled")
MANIFEST, CHOICE = "skin.pet.json", "choice.json"
SLUG = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")


class Choice(Data):
    skin: str
    """A slug, or a manifest's absolute path."""
    version: int = 1


class Wardrobe:
    def __init__(self, home: Home, caller: Caller) -> None:
        self._home, self._caller = home, caller

    def list(self) -> SkinList:
        skins = [inspect(path, slug) for slug, path in self._paths().items()]
        wanted = self.check(None)
        if wanted not in skins:
            skins.append(wanted)
        if not wanted.problem:
            return SkinList(skins, wanted, "")
        notice = f"The pet wears the black cat, as {wanted.slug} cannot be used. {wanted.problem}"
        return SkinList(skins, self.check(DEFAULT_SLUG), notice)

    def check(self, name: str | None) -> Skin:
        return inspect(self._find(name), name) if name else self._wanted()

    def use(self, name: str) -> Skin:
        if (skin := self.check(name)).problem:
            raise BadInput("bad_skin", skin.problem, f"The pet keeps its skin. {FIX}")
        slugs = {str(path): slug for slug, path in self._paths().items()}
        choice = Choice(slugs.get(skin.path, skin.path))  # An upgrade may move a bundled skin.
        self._write(self._home.skins / CHOICE, msgspec.json.encode(choice))
        return skin

    def add(self, command: ImportSkin) -> Skin:
        if not SLUG.fullmatch(slug := command.slug) or (BUNDLED / slug).exists():
            fix = "Use up to 64 lower-case letters, digits and single hyphens, as in my-cat."
            raise BadInput("bad_slug", f"{slug!r} is no slug, or is a bundled skin's.", fix)
        manifest, atlas = tailor(read_frames(self._caller.path(command.source)), command)
        atlas.save(png := io.BytesIO(), "PNG")
        # Under a new name, so that the old skin is whole until its manifest is replaced.
        manifest.asset = f"atlas-{sha256(png.getvalue()).hexdigest()[:12]}.png"
        folder = self._home.skins / slug
        self._write(folder / manifest.asset, png.getvalue())
        self._write(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        for old in folder.glob(f"atlas-{'[0-9a-f]' * 12}.png"):
            if old.name != manifest.asset:
                old.unlink()
        return self.check(slug)

    def _wanted(self) -> Skin:
        paths, file = self._paths(), self._home.skins / CHOICE
        try:
            name = msgspec.json.decode(file.read_bytes(), type=Choice).skin
        except FileNotFoundError:
            name = LOCAL_SLUG if LOCAL_SLUG in paths else DEFAULT_SLUG
        except (OSError, ValueError):
            problem = f"{file} is unreadable; `skfiy skin use` writes it anew."
            return Skin(slug="the chosen skin", path=str(file), problem=problem)
        path = Path(name) if "/" in name else self._home.skins / name / MANIFEST
        return inspect(paths.get(name, path), name)

    def _paths(self) -> dict[str, Path]:
        own, bundled = (
            {path.parent.name: path for path in sorted(folder.glob(f"*/{MANIFEST}"))}
            for folder in (self._home.skins, BUNDLED)
        )
        return bundled | {slug: path for slug, path in own.items() if slug not in bundled}

    def _find(self, name: str) -> Path:
        if name in (paths := self._paths()):
            return paths[name]
        if SLUG.fullmatch(name) and not self._caller.path(name).exists():
            raise BadInput("unknown_skin", f"There is no skin {name!r}.", suggest(name, paths))
        path = self._caller.path(name).resolve()
        return path / MANIFEST if path.is_dir() else path

    def _write(self, path: Path, data: bytes) -> None:
        for folder in (self._home.prepare().skins, path.parent):
            folder.mkdir(0o700, exist_ok=True)
        with atomic_write(path) as file:
            file.write(data)
