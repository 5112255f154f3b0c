"""Reads a `.pet.json` file, and checks it against its image."""

import json
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from skfiy.companion.skins.models import FORMAT_VERSION, STATES, Manifest, Skin
from skfiy.companion.skins.pictures import read_frames, read_small
from skfiy.model.errors import BadInput

MAX_BYTES = 64 * 1024
MAX_SHOWN_SIDE = 1024
FIX = "See the manual's page on skins."


class Versioned(msgspec.Struct):
    version: int = FORMAT_VERSION


def inspect(path: Path, slug: str) -> Skin:
    try:
        manifest = _read(path)
        image = _asset(manifest.asset, path.parent)
        _check(manifest, read_frames(image)[0].image.size)
    except BadInput as error:
        return Skin(slug=slug, path=str(path), problem=error.message)
    return Skin(slug=manifest.slug, path=str(path), manifest=manifest, image=str(image))


def _read(path: Path) -> Manifest:
    try:
        given = json.loads(read_small(path, MAX_BYTES))
        if (version := msgspec.convert(given, Versioned, strict=False).version) > FORMAT_VERSION:
            raise _invalid(f"{path} has version {version}, which needs a newer skfiy.")
        return msgspec.convert(given, Manifest, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid(f"{path}: {error}.") from None
    except (ValueError, RecursionError) as error:
        raise _invalid(f"{path} is not JSON: {error}.") from None


def _asset(given: str, folder: Path) -> Path:
    if "://" not in given:
        return folder / given
    if not given.lower().startswith(("file:///", "file://localhost/")):
        raise _invalid("Its asset must be a relative path or a file:// URL.")
    return Path(unquote(urlsplit(given).path))


def _check(manifest: Manifest, size: tuple[int, int]) -> None:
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
    if size != (wanted := (width * manifest.columns, height * manifest.rows)):
        message = "Its image is {}x{}, but its frames, columns and rows make {}x{}."
        raise _invalid(message.format(*size, *wanted))


def _invalid(message: str) -> BadInput:
    return BadInput("bad_skin", message, FIX)
