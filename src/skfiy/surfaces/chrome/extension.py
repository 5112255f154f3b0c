"""The extension that ships with skfiy, and the ids that Chrome knows extensions by."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from skfiy.model.errors import BadInput
from skfiy.surfaces.chrome.models import ExtensionInfo, ManifestSummary

FOLDER = Path(__file__).with_name("bundled")
OWN_ID = "naboancpkkfklmhodkdpilpchcmaonca"
"""It follows from the key in the manifest, so it is the same wherever the folder is."""


def checked_ids(given: Sequence[str]) -> list[str]:
    ids = [id.strip().removeprefix("chrome-extension://").removesuffix("/") for id in given]
    for id in ids:
        if not re.fullmatch(r"[a-p]{32}", id):
            fix = "Copy it from chrome://extensions: 32 letters from a to p."
            raise BadInput("bad_extension_id", f"{id!r} is not an extension's id.", fix)
    return list(dict.fromkeys(ids))


def origin_for(id: str) -> str:
    return f"chrome-extension://{id}/"


def describe_extension() -> ExtensionInfo:
    manifest = json.loads((FOLDER / "manifest.json").read_bytes())
    summary = ManifestSummary(**{key: manifest[key] for key in ManifestSummary.__struct_fields__})
    steps = [
        "Let the browser start skfiy's native host, with the first command below.",
        'In chrome://extensions, turn on Developer mode, press "Load unpacked" and give the path.',
        'On a site that skfiy is to use, click the extension\'s icon and "Grant site access".',
        "Check the bridge, and begin a run in the active tab, with the other two.",
    ]
    commands = [
        f"skfiy chrome install-host --extension-id {OWN_ID}",
        f"skfiy chrome status --extension-id {OWN_ID}",
        "skfiy begin --surface chrome",
    ]
    return ExtensionInfo(str(FOLDER), OWN_ID, summary, steps, commands)
