"""Checks the macOS code against pyobjc's own metadata, on any system. It runs none of that code.

    .venv/bin/python tools/check_macos_calls.py

It installs the locked macOS wheels into a temporary folder with uv. Each function and constant must
exist in the framework that it is taken from, and each call must have the right number of arguments.
pyobjc describes only those classes and methods that need help, so the others are listed.
"""

import ast
import re
import runpy
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).parents[1]
FOUNDATION = ("CoreFoundation", "Foundation")
# Each importable module, and the pyobjc packages whose names it exports.
FRAMEWORKS = {
    "AppKit": ("AppKit", *FOUNDATION),
    "ApplicationServices": ("HIServices",),
    "Foundation": FOUNDATION,
    "Quartz": ("Quartz/CoreGraphics", "CoreFoundation"),
    "ScreenCaptureKit": ("ScreenCaptureKit",),
    "Vision": ("Vision",),
}
_TYPE = re.compile(r"[\^rnNoORV]*(?:\{\}|\[\]|\(\)|@\?|.)")


class Package:
    def __init__(self, folder: Path) -> None:
        self.classes: set[str] = set()
        self.selectors: set[str] = set()
        stub = sys.modules["objc"] = ModuleType("objc")
        stub.__getattr__ = lambda _name: lambda *_, **__: None
        stub.registerMetaDataForSelector = self._register
        metadata = runpy.run_path(str(folder / "_metadata.py"))
        self.functions = metadata.get("functions", {})
        listed = f"{metadata.get('constants', '')}{metadata.get('enums', '')}"
        self.names = {*re.findall(r"\$(\w+)", listed), *self.functions, *self.classes}
        self.names |= {*metadata.get("misc", {}), *metadata.get("aliases", {})}
        self.names |= {
            *metadata.get("expressions", {}),
            *(t[0] for t in metadata.get("cftypes", [])),
        }

    def _register(self, owner: bytes, selector: bytes, _metadata: object) -> None:
        self.classes.add(owner.decode())
        self.selectors.add(selector.decode().replace(":", "_"))

    def accepts(self, name: str, count: int) -> bool:
        signature, *rest = self.functions[name]
        types = signature.decode()
        while (flat := re.sub(r"\{[^{}]*\}|\[[^\[\]]*\]", "S", types)) != types:
            types = flat
        wanted = len(_TYPE.findall(types)) - 1
        is_variadic = len(rest) > 1 and rest[1].get("variadic")
        return count >= wanted if is_variadic else count == wanted


def install(folder: str) -> None:
    locked = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    wheels = [f"{p['name']}=={p['version']}" for p in locked if p["name"].startswith("pyobjc")]
    flags = ["--quiet", "--no-deps", "--python-platform", "aarch64-apple-darwin", "--target"]
    subprocess.run(["uv", "pip", "install", *flags, folder, *wheels], check=True)


def attribute_uses(tree: ast.AST) -> Iterator[tuple[ast.Attribute, int | None]]:
    """Yield each attribute access, with the number of arguments if it is a call."""
    calls = {node.func: len(node.args) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return ((n, calls.get(n)) for n in ast.walk(tree) if isinstance(n, ast.Attribute))


def check_use(use: ast.Attribute, count: int | None, known: dict[str, list[Package]]) -> str | None:
    """Return `confirmed`, `undescribed` or an error, or None if the name is not from pyobjc."""
    name, packages = use.attr, known.get(getattr(use.value, "id", ""))
    if packages:
        if not (package := next((p for p in packages if name in p.names), None)):
            return "undescribed" if name[:2] in ("NS", "SC", "VN") else "there is no such name"
        is_function = count is not None and name in package.functions
        return (
            "wrong arguments" if is_function and not package.accepts(name, count) else "confirmed"
        )
    if not re.fullmatch(r"[a-z]+[A-Z]\w*|[a-z]+_", name):
        return None
    if count is not None and count != name.count("_"):
        return "wrong arguments"
    is_known = any(name in p.selectors for group in known.values() for p in group)
    return "confirmed" if is_known else "undescribed"


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        install(folder)
        known = {m: [Package(Path(folder, p)) for p in ps] for m, ps in FRAMEWORKS.items()}
    found: dict[str, set[str]] = {"confirmed": set(), "undescribed": set()}
    mistakes = 0
    for file in sorted([*ROOT.glob("src/**/macos/*.py"), *ROOT.glob("src/**/macos.py")]):
        for use, count in attribute_uses(ast.parse(file.read_text())):
            if (verdict := check_use(use, count, known)) in found:
                found[verdict].add(use.attr)
            elif verdict:
                mistakes += 1
                print(f"{file.relative_to(ROOT)}:{use.lineno}: {use.attr}: {verdict}")
    print(f"Not in the metadata: {' '.join(sorted(found['undescribed']))}")
    print(f"{len(found['confirmed'])} names confirmed, {mistakes} mistakes")
    return 1 if mistakes else 0


if __name__ == "__main__":
    sys.exit(main())
