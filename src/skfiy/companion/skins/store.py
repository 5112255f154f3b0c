"""Finds, checks and imports skins, and remembers which one the user has chosen."""

import io
import json
import re
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from skfiy.companion.skins.images import read_frames, read_limited
from skfiy.companion.skins.importer import build_skin
from skfiy.companion.skins.models import (
    DEFAULT_SLUG,
    FORMAT_VERSION,
    LOCAL_SLUG,
    STATES,
    ImportSkin,
    Skin,
    SkinList,
    SkinManifest,
)
from skfiy.host.home import Home
from skfiy.host.storage import atomic_write
from skfiy.model.caller import Caller
from skfiy.model.data import Data
from skfiy.model.errors import BadInput, suggest

BUNDLED_FOLDER = Path(__file__).with_name("bundled")
MANIFEST_FILE = "skin.pet.json"
CHOICE_FILE = "choice.json"
MAX_MANIFEST_BYTES = 64 * 1024
MAX_SHOWN_SIDE = 1024
SEE_MANUAL = "See the manual's page on skins."
SLUG = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")


class _ManifestVersion(msgspec.Struct):
    version: int = FORMAT_VERSION


class SkinChoice(Data):
    """The contents of choice.json."""

    skin: str
    """The chosen skin's slug, or the absolute path of its manifest."""
    version: int = 1


class SkinStore:
    """The bundled skins, together with those in a home."""

    def __init__(self, home: Home, caller: Caller) -> None:
        self._home, self._caller = home, caller

    def list(self) -> SkinList:
        skins = [_load_skin(path, slug) for slug, path in self._manifest_paths().items()]
        chosen = self.check(None)
        if chosen not in skins:
            skins.append(chosen)
        if not chosen.problem:
            return SkinList(skins, chosen, "")
        notice = f"The pet wears the black cat, as {chosen.slug} cannot be used. {chosen.problem}"
        return SkinList(skins, self.check(DEFAULT_SLUG), notice)

    def check(self, name: str | None) -> Skin:
        """Loads a skin by its slug or path. Without a name, it loads the chosen one."""
        return _load_skin(self._find(name), name) if name else self._chosen()

    def use(self, name: str) -> Skin:
        if (skin := self.check(name)).problem:
            raise BadInput("bad_skin", skin.problem, f"The pet keeps its skin. {SEE_MANUAL}")
        slugs = {str(path): slug for slug, path in self._manifest_paths().items()}
        choice = SkinChoice(slugs.get(skin.path, skin.path))  # An upgrade may move a bundled skin.
        self._write(self._home.skins / CHOICE_FILE, msgspec.json.encode(choice))
        return skin

    def import_image(self, command: ImportSkin) -> Skin:
        """Makes a skin from an image. It replaces an imported skin with the same slug."""
        if not SLUG.fullmatch(slug := command.slug) or (BUNDLED_FOLDER / slug).exists():
            fix = "Use up to 64 lower-case letters, digits and single hyphens, as in my-cat."
            raise BadInput(
                "bad_slug", f"The slug {slug!r} is not valid, or is a bundled skin's.", fix
            )
        manifest, atlas = build_skin(read_frames(self._caller.path(command.source)), command)
        png = io.BytesIO()
        atlas.save(png, "PNG")
        # The atlas gets a new name, so that the old skin works until its manifest is replaced.
        manifest.asset = f"atlas-{sha256(png.getvalue()).hexdigest()[:12]}.png"
        folder = self._home.skins / slug
        self._write(folder / manifest.asset, png.getvalue())
        self._write(
            folder / MANIFEST_FILE, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
        )
        for old in folder.glob(f"atlas-{'[0-9a-f]' * 12}.png"):
            if old.name != manifest.asset:
                old.unlink()
        return self.check(slug)

    def _chosen(self) -> Skin:
        paths, file = self._manifest_paths(), self._home.skins / CHOICE_FILE
        try:
            name = msgspec.json.decode(file.read_bytes(), type=SkinChoice).skin
        except FileNotFoundError:
            name = LOCAL_SLUG if LOCAL_SLUG in paths else DEFAULT_SLUG
        except (OSError, ValueError):
            problem = f"{file} is unreadable; `skfiy skin use` writes it anew."
            return Skin(slug="the chosen skin", path=str(file), problem=problem)
        path = Path(name) if "/" in name else self._home.skins / name / MANIFEST_FILE
        return _load_skin(paths.get(name, path), name)

    def _manifest_paths(self) -> dict[str, Path]:
        """Maps each slug to its manifest. A skin in the home cannot replace a bundled one."""
        own, bundled = (
            {path.parent.name: path for path in sorted(folder.glob(f"*/{MANIFEST_FILE}"))}
            for folder in (self._home.skins, BUNDLED_FOLDER)
        )
        return bundled | {slug: path for slug, path in own.items() if slug not in bundled}

    def _find(self, name: str) -> Path:
        if name in (paths := self._manifest_paths()):
            return paths[name]
        if SLUG.fullmatch(name) and not self._caller.path(name).exists():
            raise BadInput("unknown_skin", f"There is no skin {name!r}.", suggest(name, paths))
        path = self._caller.path(name).resolve()
        return path / MANIFEST_FILE if path.is_dir() else path

    def _write(self, path: Path, data: bytes) -> None:
        for folder in (self._home.prepare().skins, path.parent):
            folder.mkdir(0o700, exist_ok=True)
        with atomic_write(path) as file:
            file.write(data)


def _load_skin(path: Path, slug: str) -> Skin:
    """Reads a manifest and checks it against its image. A problem is returned, not raised."""
    try:
        manifest = _read_manifest(path)
        image = _asset_path(manifest.asset, path.parent)
        _check_manifest(manifest, read_frames(image)[0].image.size)
    except BadInput as error:
        return Skin(slug=slug, path=str(path), problem=error.message)
    return Skin(slug=manifest.slug, path=str(path), manifest=manifest, image=str(image))


def _read_manifest(path: Path) -> SkinManifest:
    try:
        data = json.loads(read_limited(path, MAX_MANIFEST_BYTES))
        version = msgspec.convert(data, _ManifestVersion, strict=False).version
        if version > FORMAT_VERSION:
            raise _invalid(f"{path} has version {version}, which needs a newer skfiy.")
        return msgspec.convert(data, SkinManifest, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid(f"{path}: {error}.") from None
    except (ValueError, RecursionError) as error:
        raise _invalid(f"{path} is not JSON: {error}.") from None


def _asset_path(asset: str, folder: Path) -> Path:
    if "://" not in asset:
        return folder / asset
    if not asset.lower().startswith(("file:///", "file://localhost/")):
        raise _invalid("Its asset must be a relative path or a file:// URL.")
    return Path(unquote(urlsplit(asset).path))


def _check_manifest(manifest: SkinManifest, size: tuple[int, int]) -> None:
    if missing := [state for state in STATES if state not in manifest.states]:
        raise _invalid(f"It lacks the states {', '.join(missing)}.")
    width, height = manifest.frame_width, manifest.frame_height
    if max(width, height) * manifest.layout.visual_scale > MAX_SHOWN_SIDE:
        raise _invalid(f"Its visualScale makes it larger than {MAX_SHOWN_SIDE} pixels.")
    if manifest.rendering.mode != "sprite-atlas":
        return
    for name, state in manifest.states.items():
        if state.row >= manifest.rows or state.frames > manifest.columns:
            raise _invalid(f"Its state {name} lies outside its columns and rows.")
    if size != (expected := (width * manifest.columns, height * manifest.rows)):
        message = "Its image is {}x{}, but its frames, columns and rows make {}x{}."
        raise _invalid(message.format(*size, *expected))


def _invalid(message: str) -> BadInput:
    return BadInput("bad_skin", message, SEE_MANUAL)
