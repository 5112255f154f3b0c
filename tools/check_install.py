"""`check_install.py SKFIY CLONE [SDIST]` checks that an installed skfiy has all of its files."""

import json
import re
import subprocess
import sys
import tarfile
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 60
# Each bundled file with third-party material, and the licence text that must be beside it.
LICENCE_TEXTS = {
    "reader.js": "dom-accessibility-api.LICENSE.md",
    "acorn.js": "acorn.LICENSE.txt",
    "axe.js": "axe-core.LICENSE.txt",
    "key_shapes.json": "key_shapes.LICENSE.txt",
}
PLUGIN_PARTS = (".agents/plugins/", ".claude-plugin/", "plugins/")
BUNDLES = (
    "src/skfiy/evidence/bundled/",
    "src/skfiy/surfaces/web/bundled/",
    "src/skfiy/surfaces/chrome/bundled/",
)


def output_of(*argv: str | Path) -> str:
    return subprocess.check_output(argv, text=True, timeout=TIMEOUT_SECONDS).strip()


def run_json(skfiy: str, words: str) -> Any:
    return json.loads(output_of(skfiy, *words.split(), "--json"))


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"error: {problem}")


def require_files(folder: Path, names: Iterable[str]) -> None:
    missing = [name for name in names if not (folder / name).is_file()]
    require(not missing, f"{folder} lacks {missing}. See [tool.hatch] in pyproject.toml.")


def check_package(skfiy: str, commit: str, tracked: list[str]) -> None:
    install = run_json(skfiy, "status")["evidence"]["install"]
    require(install["commit"] == commit, f"It is stamped {install['commit']}, not {commit}.")
    package = Path(install["package"])
    own = [name for name in tracked if name.startswith("src/skfiy/")]
    require_files(package, (name.removeprefix("src/skfiy/") for name in own))
    plugin = [name for name in tracked if name.startswith(PLUGIN_PARTS)]
    require_files(package / "fronts/setup/bundled", plugin)
    check_licences(package)
    hooks = run_json(skfiy, "verify hooks")
    require_files(Path(hooks["folder"]), {"probe.js", "skfiy_probe.py", *hooks["files"]})


def check_licences(package: Path) -> None:
    notices = list(package.parent.glob("skfiy-*.dist-info/licenses/NOTICE"))
    require(notices, "The package has no NOTICE. See license-files in pyproject.toml.")
    for name, licence in LICENCE_TEXTS.items():
        bundled = list(package.rglob(name))
        require(bundled, f"The package has no {name}.")
        require_files(bundled[0].parent, [licence])


def check_extension(skfiy: str) -> None:
    folder = Path(run_json(skfiy, "chrome extension-info")["path"])
    manifest = json.loads((folder / "manifest.json").read_bytes())
    named = (manifest["background"]["service_worker"], manifest["action"]["default_popup"])
    require_files(folder, (*named, "popup.js", "probe.js"))


def check_dashboard(skfiy: str) -> None:
    url = run_json(skfiy, "dashboard --no-open")["url"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(path: str) -> str:
        with direct.open(url + path, timeout=TIMEOUT_SECONDS) as answer:
            return str(answer.read().decode())

    parts = set(re.findall(r'"/(static/[^"]+)"', fetch("")))
    require("static/dashboard.js" in parts, "The dashboard's page does not load its script.")
    for part in parts:
        require(fetch(part), f"The dashboard's {part} is empty.")
    run_json(skfiy, "dashboard stop")


def check_sdist(sdist: str, tracked: list[str]) -> None:
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    generated = {
        "PKG-INFO",
        "src/skfiy/COMMIT",
        *(name for name in packed if name.startswith(BUNDLES)),
    }
    require(not (junk := packed - generated - set(tracked)), f"The sdist contains {sorted(junk)}.")


def main(skfiy: str, clone: str, sdist: str | None = None) -> None:
    tracked = output_of("git", "-C", clone, "ls-files", "-z").split("\0")
    check_package(skfiy, output_of("git", "-C", clone, "rev-parse", "HEAD"), tracked)
    check_extension(skfiy)
    check_dashboard(skfiy)
    if sdist:
        check_sdist(sdist, tracked)


if __name__ == "__main__":
    main(*sys.argv[1:])
